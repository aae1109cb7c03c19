# A master/slave pair whose scheduled jobs are in the store that they share.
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
