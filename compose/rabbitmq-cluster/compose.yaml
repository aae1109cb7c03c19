# Three RabbitMQ nodes in one cluster.
x-node: &node
  image: ${RABBITMQ_IMAGE:-mqchaos/rabbitmq}
  ports: ["5672"]
  environment:
    RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS: +S 1 -setcookie cluster
  volumes:
    - ./rabbitmq.conf:/etc/rabbitmq/rabbitmq.conf:ro
    - ./mirror.json:/etc/rabbitmq/mirror.json:ro

services:
  rabbit-1:
    <<: *node
    hostname: rabbit-1
    healthcheck: { interval: 1s }
  # Nodes that start together may each form a cluster of one.
  rabbit-2:
    <<: *node
    hostname: rabbit-2
    depends_on: &first { rabbit-1: { condition: service_healthy } }
  rabbit-3:
    <<: *node
    hostname: rabbit-3
    depends_on: *first
