import java.util.*;
import java.util.concurrent.*;
import javax.jms.*;
import org.apache.activemq.ActiveMQSession;

/** What consumers do. */
class ConsumerChecks extends Checks {
    private static final String NO_DELAY = "redeliveryPolicy.initialRedeliveryDelay=0";
    private static final String TWO_RETRIES = "redeliveryPolicy.maximumRedeliveries=2";

    public void prefetchedMessagesComeBackUnflagged() throws Exception {
        var session = session();
        send(session, queue(), "a b c");
        expect(session.createConsumer(queue()), "a");
        session.close();
        expectLeft("b c");
    }

    public void clientAcknowledgeBeyondThePrefetch() throws Exception {
        var session = session(Session.CLIENT_ACKNOWLEDGE, "prefetchPolicy.all=2", NO_DELAY);
        send(session, queue(), "a b c d e f g");
        var consumer = session.createConsumer(queue());
        expect(consumer, "a b");
        session.recover();
        expect(consumer, "a' b' c d e").acknowledge();
        expect(consumer, "f");
        session.close();
        expectLeft("f' g");
    }

    public void individualAcknowledge() throws Exception {
        var session = session(ActiveMQSession.INDIVIDUAL_ACKNOWLEDGE);
        send(session, queue(), "a b c");
        var consumer = session.createConsumer(queue());
        expect(consumer, "a b").acknowledge();
        expect(consumer, "c");
        session.close();
        expectLeft("a' c'");
    }

    public void batchedAcknowledgements() throws Exception {
        var words = "a ".repeat(50).trim();
        var lazy = session(Session.DUPS_OK_ACKNOWLEDGE, "prefetchPolicy.all=10");
        var subscriber = lazy.createConsumer(topic());
        send(lazy, topic(), words);
        expect(subscriber, words);

        var optimised = session("optimizeAcknowledge=true", "prefetchPolicy.all=10");
        send(optimised, queue(), words);
        expect(optimised.createConsumer(queue()), words);
        optimised.close();
        expectLeft("");
    }

    public void transactedReceives() throws Exception {
        send(session(), queue(), "a b c d e f");
        var session = session(Session.SESSION_TRANSACTED, "prefetchPolicy.all=2", NO_DELAY);
        var consumer = session.createConsumer(queue());
        expect(consumer, "a b c");
        session.rollback();
        expect(consumer, "a' b' c' d e");
        session.commit();
        session.close();
        expectLeft("f");
    }

    public void rollbacksEndInTheDeadLetterQueue() throws Exception {
        send(session(), queue(), "a");
        var session = session(Session.SESSION_TRANSACTED, TWO_RETRIES, NO_DELAY);
        var consumer = session.createConsumer(queue());
        for (int count = 1; count <= 3; count++) {
            equal(next(consumer).getIntProperty("JMSXDeliveryCount"), count);
            session.rollback();
        }
        var letter = next(session.createConsumer(deadLetters()));
        equal(letter.getStringProperty("dlqDeliveryFailureCause").contains("exceeds redelivery policy limit"), true);
    }

    /** This is what a listener container does when it caches nothing. */
    public void triesAreCountedAcrossConsumers() throws Exception {
        send(session(), queue(), "a");
        var connection = connect(TWO_RETRIES, NO_DELAY);
        for (int count = 1; count <= 3; count++) {
            var session = open(connection, Session.SESSION_TRANSACTED);
            equal(next(session.createConsumer(queue())).getIntProperty("JMSXDeliveryCount"), count);
            session.rollback();
            session.close();
        }
        next(session().createConsumer(deadLetters()));
    }

    public void expiryInThePrefetchBuffer() throws Exception {
        var session = session();
        var consumer = session.createConsumer(queue());
        session.createProducer(queue()).send(session.createTextMessage("a"), DeliveryMode.PERSISTENT, 4, 500);
        send(session, queue(), "b");
        Thread.sleep(600); // past the time to live
        expect(consumer, "b");
        expect(session.createConsumer(deadLetters()), "a");
    }

    public void prefetchZero() throws Exception {
        var session = session("prefetchPolicy.all=0");
        equal(session.createConsumer(queue()).receiveNoWait(), null);
        equal(session.createConsumer(queue()).receive(50), null);
        MessageConsumer first = session.createConsumer(queue()), second = session.createConsumer(queue());
        send(session, queue(), "a b c");
        expect(second, "a");
        equal(((TextMessage) first.receive()).getText(), "b");
        expect(second, "c");
    }

    public void policySetsThePrefetch() throws Exception {
        var session = session();
        var pulled = session.createQueue("pulled");
        MessageConsumer idle = session.createConsumer(pulled), busy = session.createConsumer(pulled);
        send(session, pulled, "a b");
        expect(busy, "a");
        expect(idle, "b");
    }

    public void browser() throws Exception {
        var words = "a b c d e f g";
        send(session(), queue(), words);
        for (var prefetch : List.of(0, 2, 500)) {
            var browser = session("prefetchPolicy.all=" + prefetch).createBrowser(queue());
            var seen = new StringJoiner(" ");
            for (var messages = browser.getEnumeration(); messages.hasMoreElements(); ) {
                seen.add(((TextMessage) messages.nextElement()).getText());
            }
            equal(seen.toString(), words);
        }
        expectLeft(words);
    }

    public void durableSubscription() throws Exception {
        var connection = connect("clientID=" + name);
        open(connection, Session.AUTO_ACKNOWLEDGE).createDurableSubscriber(topic(), "s");
        connection.close();
        send(session(), topic(), "a b");
        var session = session("clientID=" + name);
        var subscriber = session.createDurableSubscriber(topic(), "s");
        expect(subscriber, "a b");
        fails(JMSException.class, "in use", () -> session.unsubscribe("s"));
        subscriber.close();
        session.unsubscribe("s");
        fails(InvalidDestinationException.class, "No durable subscription", () -> session.unsubscribe("s"));
    }

    public void noLocalListener() throws Exception {
        var session = session();
        var heard = new LinkedBlockingQueue<Message>();
        var consumer = session.createConsumer(topic(), null, true);
        send(session, topic(), "own");
        consumer.setMessageListener(heard::add);
        send(session(), topic(), "other");
        equal(((TextMessage) heard.poll(PATIENCE_MILLIS, TimeUnit.MILLISECONDS)).getText(), "other");
    }
}
