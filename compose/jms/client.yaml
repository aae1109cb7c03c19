# An overlay that adds ActiveMQ's Java client to any topology. See images/jms/Main.java.
services:
  jms:
    image: ${JMS_IMAGE:-mqchaos/jms}
    ports: ["7000"]
