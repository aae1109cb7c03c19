x-broker: &broker
  image: ${BROKER_IMAGE}
  ports: ["61613", "5672"]
  volumes: ["store:/opt/apache-activemq/data"]

services:
  broker-a: *broker
  broker-b: *broker

volumes:
  store:
