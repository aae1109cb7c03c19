# A master/slave pair that keeps its scheduled jobs in Redis too.
# BROKER_CONFIG=filtered.xml drops overdue jobs.
x-broker: &broker
  image: ${BROKER_IMAGE:-mqchaos/mqbroker}
  ports: ["61613", "61616", "8161"]
  volumes:
    - ./${BROKER_CONFIG:-activemq.xml}:/opt/apache-activemq/conf/activemq.xml:ro
    - store:/opt/apache-activemq/data

services:
  broker-a:
    <<: *broker
    environment: { BROKER_NAME: broker-a, REDIS_ADDRESS: "redis://redis:6379" }
  broker-b:
    <<: *broker
    environment: { BROKER_NAME: broker-b, REDIS_ADDRESS: "redis://redis:6379" }
  redis:
    image: ${REDIS_IMAGE:-mqchaos/redis}

volumes:
  store:
