# One RabbitMQ node that serves STOMP, AMQP 1.0 and AMQP 0-9-1.
services:
  rabbitmq:
    image: ${RABBITMQ_IMAGE:-mqchaos/rabbitmq}
    hostname: rabbitmq
    ports: ["5672", "61613"]
    volumes:
      - ./enabled_plugins:/etc/rabbitmq/enabled_plugins:ro
      - ./rabbitmq.conf:/etc/rabbitmq/rabbitmq.conf:ro
      - ./definitions.json:/etc/rabbitmq/definitions.json:ro
