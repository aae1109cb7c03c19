# Brokers whose queues under foo are tiny. The pair makes a producer wait for as
# long as it takes, and strict refuses its send after 300 ms.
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
  strict:
    <<: *broker
    volumes:
      - ./strict.xml:/opt/apache-activemq/conf/activemq.xml:ro
      - strict-store:/opt/apache-activemq/data

volumes:
  store:
  strict-store:
