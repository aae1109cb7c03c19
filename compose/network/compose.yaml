# Two brokers, each with its own store and a link to the other.
x-broker: &broker
  image: ${BROKER_IMAGE:-mqchaos/mqbroker}
  ports: ["61613", "61616"]

x-config: &config ./activemq.xml:/opt/apache-activemq/conf/activemq.xml:ro

services:
  east:
    <<: *broker
    environment:
      BROKER_NAME: east
      PEERS: static:(tcp://west:61616)
      QUEUE_WITHOUT_REPLAY: ${QUEUE_WITHOUT_REPLAY:-none}
    volumes: [*config, "east-store:/opt/apache-activemq/data"]
  west:
    <<: *broker
    environment:
      BROKER_NAME: west
      PEERS: static:(tcp://east:61616)
      QUEUE_WITHOUT_REPLAY: ${QUEUE_WITHOUT_REPLAY:-none}
    volumes: [*config, "west-store:/opt/apache-activemq/data"]

volumes:
  east-store:
  west-store:
