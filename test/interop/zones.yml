eureka.client:
  register-with-eureka: false
  region: north
  availability-zones:
    north: b,a,c
  service-url:
    a: ${CLOSED_URL}/a/
    b: ${CLOSED_URL}/b1/,${CLOSED_URL}/b2/
    elsewhere: ${CLOSED_URL}/elsewhere/
    defaultZone: ${CLOSED_URL}/default/
