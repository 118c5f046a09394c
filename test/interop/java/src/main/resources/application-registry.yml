spring.security.user: { name: ops, password: s3cret }
eureka:
  client: { register-with-eureka: false, fetch-registry: false, jersey.enabled: true }
  server:
    my-url: ${REGISTRY_URL}
    enable-self-preservation: false
    eviction-interval-timer-in-ms: 500
    use-read-only-response-cache: false
    wait-time-in-ms-when-sync-empty: 0
