# A master/slave pair on one shared store. Whichever takes the lock first is active.
x-broker: &broker
  image: ${BROKER_IMAGE:-mqchaos/mqbroker}
  ports: ["61613", "61616"]
  volumes:
    - ./activemq.xml:/opt/apache-activemq/conf/activemq.xml:ro
    - store:/opt/apache-activemq/data

services:
  broker-a:
    <<: *broker
    environment: { BROKER_NAME: broker-a, SYNC_STRATEGY: "${SYNC_STRATEGY:-always}" }
  broker-b:
    <<: *broker
    environment: { BROKER_NAME: broker-b, SYNC_STRATEGY: "${SYNC_STRATEGY:-always}" }

volumes:
  store:
