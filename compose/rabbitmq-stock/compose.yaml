# One RabbitMQ with its default settings, serving AMQP 0-9-1, AMQP 1.0 and STOMP.
services:
  rabbitmq:
    image: ${RABBITMQ_IMAGE:-mqchaos/rabbitmq}
    hostname: rabbitmq
    ports: ["5672", "61613"]
    environment:
      # With one scheduler, loading code need not wait for another on a busy machine.
      RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS: +S 1
    volumes:
      - ../rabbitmq/enabled_plugins:/etc/rabbitmq/enabled_plugins:ro
      - store:/var/lib/rabbitmq

volumes:
  store:
