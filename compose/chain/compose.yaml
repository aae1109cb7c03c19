# Three brokers in a row. The ends reach each other only through the middle.
x-broker: &broker
  image: ${BROKER_IMAGE:-mqchaos/mqbroker}
  ports: ["61613", "61616"]

x-config: &config ../network/activemq.xml:/opt/apache-activemq/conf/activemq.xml:ro

services:
  east:
    <<: *broker
    environment:
      BROKER_NAME: east
      PEERS: static:(tcp://middle:61616)
    volumes: [*config, "east-store:/opt/apache-activemq/data"]
  middle:
    <<: *broker
    environment:
      BROKER_NAME: middle
      PEERS: static:(tcp://east:61616,tcp://west:61616)
    volumes: [*config, "middle-store:/opt/apache-activemq/data"]
  west:
    <<: *broker
    environment:
      BROKER_NAME: west
      PEERS: static:(tcp://middle:61616)
    volumes: [*config, "west-store:/opt/apache-activemq/data"]

volumes:
  east-store:
  middle-store:
  west-store:
