spring.application.name: checkout
server.servlet.context-path: /shop
eureka.instance:
  instance-id: ${spring.application.name}-${server.port}
  secure-virtual-host-name: checkout-tls
  health-check-url-path: /ready
  status-page-url: http://${eureka.hostname}:9000/about
  metadata-map.gitCommit: abc
