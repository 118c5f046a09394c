spring.application.name: catalog
eureka.client.fetch-registry: false
