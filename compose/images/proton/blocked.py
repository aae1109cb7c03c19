"""Sends to a full queue with Proton's reconnecting client, and prints all that happens."""

import argparse

from proton import Message
from proton.handlers import MessagingHandler
from proton.reactor import Backoff, Container


class Producer(MessagingHandler):
    def __init__(self, options):
        super().__init__()
        self.options = options
        self.attempts = 0
        self.timer = None

    def on_start(self, event):
        self.container = event.container
        self.container.container_id = self.options.client_id
        self.connection = self.container.connect(
            urls=self.options.urls, reconnect=Backoff(), heartbeat=self.options.idle_timeout)
        self.sender = self.container.create_sender(self.connection, self.options.queue)

    def on_connection_opened(self, event):
        print("connected")

    def on_sendable(self, event):
        if self.attempts == 0:
            self.send()

    def send(self):
        self.attempts += 1
        self.sender.send(Message(body="fourth", durable=True))
        wait = self.options.send_timeout or self.options.consume_after
        if wait:
            self.timer = self.container.schedule(wait, self)

    def on_timer_task(self, event):
        if self.options.consume_after:
            print("still blocked")
            self.container.create_receiver(self.connection, self.options.queue)
            return
        print("timed out")
        if self.attempts < self.options.attempts:
            self.send()
        else:
            self.connection.close()

    def on_accepted(self, event):
        self.finish("accepted")

    def on_rejected(self, event):
        condition = event.delivery.remote.condition
        self.finish(f"rejected {condition.name}: {condition.description}")

    def finish(self, outcome):
        print(outcome)
        if self.timer:
            self.timer.cancel()
        self.connection.close()


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("urls", nargs="+", help="the brokers to fail over between")
parser.add_argument("--queue", required=True)
parser.add_argument("--client-id", required=True)
parser.add_argument("--idle-timeout", type=float, required=True, help="in seconds, like the other times")
parser.add_argument("--send-timeout", type=float)
parser.add_argument("--attempts", type=int, default=1, help="how many sends may time out")
parser.add_argument("--consume-after", type=float, help="make room after this long")
Container(Producer(parser.parse_args())).run()
