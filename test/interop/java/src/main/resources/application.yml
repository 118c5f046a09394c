# Shared by the peers. The suite sets PORT and REGISTRY_URL, and picks a peer's file by its profile.
spring:
  main.banner-mode: 'off'
  jmx.enabled: false
  cloud.loadbalancer.cache.enabled: false
server:
  address: 127.0.0.1
  port: ${PORT}
eureka:
  client:
    service-url.defaultZone: ${REGISTRY_URL}
    registry-fetch-interval-seconds: 1
    disable-delta: true
    # Jersey is on the class path for the registry. Services use Spring's own HTTP client.
    jersey.enabled: false
  instance:
    hostname: 127.0.0.1
    ip-address: 127.0.0.1
    lease-renewal-interval-in-seconds: 1
    lease-expiration-duration-in-seconds: 30
