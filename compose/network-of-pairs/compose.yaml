# Two master/slave pairs. Whichever node of a pair is active links to the active node of the other.
x-broker: &broker
  image: ${BROKER_IMAGE:-mqchaos/mqbroker}
  ports: ["61613", "61616", "8161"]

x-config: &config ../network/activemq.xml:/opt/apache-activemq/conf/activemq.xml:ro

services:
  east-a:
    <<: *broker
    environment:
      BROKER_NAME: east-a
      PEERS: masterslave:(tcp://west-a:61616,tcp://west-b:61616)
    volumes: [*config, "east-store:/opt/apache-activemq/data"]
  east-b:
    <<: *broker
    environment:
      BROKER_NAME: east-b
      PEERS: masterslave:(tcp://west-a:61616,tcp://west-b:61616)
    volumes: [*config, "east-store:/opt/apache-activemq/data"]
  west-a:
    <<: *broker
    environment:
      BROKER_NAME: west-a
      PEERS: masterslave:(tcp://east-a:61616,tcp://east-b:61616)
    volumes: [*config, "west-store:/opt/apache-activemq/data"]
  west-b:
    <<: *broker
    environment:
      BROKER_NAME: west-b
      PEERS: masterslave:(tcp://east-a:61616,tcp://east-b:61616)
    volumes: [*config, "west-store:/opt/apache-activemq/data"]

volumes:
  east-store:
  west-store:
