"""Takes a message from one queue and sends a reply to another, in a transaction.

It rolls the first attempt back and commits the second, and prints all that happens.
Usage: transactions.py URL INPUT OUTPUT
"""

import sys

from proton import Message
from proton.handlers import MessagingHandler, TransactionHandler
from proton.reactor import Container


class Worker(MessagingHandler, TransactionHandler):
    def __init__(self, url, source, target):
        super().__init__(auto_accept=False)
        self.url, self.source, self.target = url, source, target
        self.attempts = 0

    def on_start(self, event):
        self.container = event.container
        self.connection = self.container.connect(self.url, reconnect=False)
        self.sender = self.container.create_sender(self.connection, self.target)
        self.container.create_receiver(self.connection, self.source)

    def on_message(self, event):
        print("received", bytes(event.message.body).decode())
        self.delivery = event.delivery
        self.container.declare_transaction(self.connection, handler=self, settle_before_discharge=True)

    def on_transaction_declared(self, event):
        self.attempts += 1
        event.transaction.send(self.sender, Message(body=f"attempt {self.attempts}", durable=True))
        event.transaction.accept(self.delivery)
        if self.attempts == 1:
            event.transaction.abort()
        else:
            event.transaction.commit()

    def on_transaction_aborted(self, event):
        print("rolled back")

    def on_transaction_committed(self, event):
        print("committed")
        self.connection.close()

    def on_transaction_commit_failed(self, event):
        sys.exit("the commit failed")


Container(Worker(*sys.argv[1:])).run()
