# A master/slave pair with priorities, delayed redelivery and a dead letter queue for each queue.
x-broker: &broker
  image: ${BROKER_IMAGE:-mqchaos/mqbroker}
  ports: ["61613", "61616"]
  volumes:
    - ./activemq.xml:/opt/apache-activemq/conf/activemq.xml:ro
    - store:/opt/apache-activemq/data

services:
  broker-a:
    <<: *broker
    environment: { BROKER_NAME: broker-a }
  broker-b:
    <<: *broker
    environment: { BROKER_NAME: broker-b }

volumes:
  store:
