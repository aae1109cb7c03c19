# One broker with the policies that the Java client's checks need.
services:
  broker:
    image: ${BROKER_IMAGE:-mqchaos/mqbroker}
    ports: ["61616"]
    volumes:
      - ./activemq.xml:/opt/apache-activemq/conf/activemq.xml:ro
