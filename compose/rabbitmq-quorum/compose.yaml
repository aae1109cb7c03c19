# Three RabbitMQ nodes in one cluster, with default timeouts and no policy. Nothing depends on a health check.
x-node: &node
  image: ${RABBITMQ_IMAGE:-mqchaos/rabbitmq}
  ports: ["5672"]
  environment:
    RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS: +S 1 -setcookie cluster
  configs:
    - { source: cluster, target: /etc/rabbitmq/rabbitmq.conf }

# Nodes that start together may each form a cluster of one, so a node with no data waits for rabbit-1.
x-joining-node: &joining-node
  <<: *node
  command:
    - bash
    - -c
    - "until [ -d /var/lib/rabbitmq/mnesia/rabbit@$$HOSTNAME ] || (: </dev/tcp/rabbit-1/5672) 2>/dev/null; do sleep 0.5; done; exec rabbitmq-server"

services:
  rabbit-1: { <<: *node, hostname: rabbit-1, volumes: ["store-1:/var/lib/rabbitmq"] }
  rabbit-2: { <<: *joining-node, hostname: rabbit-2, volumes: ["store-2:/var/lib/rabbitmq"] }
  rabbit-3: { <<: *joining-node, hostname: rabbit-3, volumes: ["store-3:/var/lib/rabbitmq"] }

configs:
  cluster: { file: ./rabbitmq.conf }

volumes:
  store-1:
  store-2:
  store-3:
