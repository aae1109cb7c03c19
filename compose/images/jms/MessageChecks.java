import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.util.*;
import javax.jms.*;
import javax.transaction.xa.*;
import org.apache.activemq.ActiveMQSession;
import org.apache.activemq.ActiveMQXAConnectionFactory;
import org.apache.activemq.ScheduledMessage;
import org.apache.activemq.command.XATransactionId;

/** Messages, and what producers do. */
class MessageChecks extends Checks {
    private static final String TEXT = "é€\uD83D\uDE00\0 and half a pair \uD83D";
    private static final byte[] BYTES = {0, -1, 2};
    private static final List<Object> PROPERTIES = List.of(true, (byte) -1, (short) -2, -3, -4L, 0.1f, 0.1, "é€", "", "x".repeat(70_000));

    public void bodies() throws Exception {
        var values = new ArrayList<>(PROPERTIES);
        values.addAll(Arrays.asList('€', BYTES, null));
        for (var compression : List.of("useCompression=false", "useCompression=true")) {
            var session = session(compression, "trustAllPackages=true");
            var bytes = session.createBytesMessage();
            bytes.writeBytes(BYTES);
            var map = session.createMapMessage();
            var stream = session.createStreamMessage();
            for (int i = 0; i < values.size(); i++) {
                map.setObject("v" + i, values.get(i));
                stream.writeObject(values.get(i));
            }
            var producer = session.createProducer(queue());
            for (var message : List.of(session.createTextMessage(TEXT), session.createTextMessage(""), session.createTextMessage(),
                    session.createObjectMessage(new Date(7)), session.createBytesMessage(), bytes, map, stream)) {
                producer.send(message);
            }
            var consumer = session.createConsumer(queue());
            for (var text : Arrays.asList(TEXT, "", null)) {
                equal(((TextMessage) next(consumer)).getText(), text);
            }
            equal(((ObjectMessage) next(consumer)).getObject(), new Date(7));
            equal(((BytesMessage) next(consumer)).getBodyLength(), 0L);
            equal(readAllBytes((BytesMessage) next(consumer)), BYTES);
            map = (MapMessage) next(consumer);
            stream = (StreamMessage) next(consumer);
            for (int i = 0; i < values.size(); i++) {
                equal(map.getObject("v" + i), values.get(i));
                equal(stream.readObject(), values.get(i));
            }
            consumer.close();
        }
    }

    /** Seeded bodies, properties and connection options arrive as they were sent, and so the same from both brokers. */
    public void seededMessages() throws Exception {
        var random = new Random(1);
        for (int round = 0; round < 8; round++) {
            var session = session("useCompression=" + (round % 4 != 0), "useAsyncSend=" + random.nextBoolean(),
                    "copyMessageOnSend=" + random.nextBoolean(), "trustAllPackages=true");
            var producer = session.createProducer(queue());
            var consumer = session.createConsumer(queue());
            for (int index = 0; index < 15; index++) {
                var data = new byte[random.nextInt(1 << random.nextInt(18))];
                random.nextBytes(data);
                // Trailing zeros must survive, though they look like the padding of a compressed body.
                Arrays.fill(data, random.nextInt(data.length + 1), data.length, (byte) 0);
                var sent = createMessage(session, index % 5, data);
                var property = PROPERTIES.get(random.nextInt(PROPERTIES.size()));
                sent.setObjectProperty("property", property);
                producer.send(sent, random.nextBoolean() ? DeliveryMode.PERSISTENT : DeliveryMode.NON_PERSISTENT, 4, 0);

                var received = next(consumer);
                equal(received.getClass(), sent.getClass());
                equal(received.getObjectProperty("property"), property);
                if (!Arrays.equals(extractData(received), data)) {
                    throw new AssertionError("round " + round + ", message " + index + ": the body of " + data.length + " bytes differs");
                }
            }
            consumer.close();
        }
    }

    private static Message createMessage(Session session, int bodyType, byte[] data) throws JMSException {
        switch (bodyType) {
            case 0:
                return session.createTextMessage(new String(data, StandardCharsets.ISO_8859_1));
            case 1:
                return session.createObjectMessage(data);
            case 2:
                var map = session.createMapMessage();
                map.setBytes("data", data);
                return map;
            case 3:
                var stream = session.createStreamMessage();
                stream.writeObject(data);
                return stream;
            default:
                var bytes = session.createBytesMessage();
                bytes.writeBytes(data);
                return bytes;
        }
    }

    /** The reverse of createMessage. */
    private static byte[] extractData(Message message) throws JMSException {
        if (message instanceof TextMessage text) {
            return text.getText().getBytes(StandardCharsets.ISO_8859_1);
        } else if (message instanceof ObjectMessage object) {
            return (byte[]) object.getObject();
        } else if (message instanceof MapMessage map) {
            return map.getBytes("data");
        } else if (message instanceof StreamMessage stream) {
            return (byte[]) stream.readObject();
        }
        return readAllBytes((BytesMessage) message);
    }

    private static byte[] readAllBytes(BytesMessage message) throws JMSException {
        var body = new byte[(int) message.getBodyLength()];
        message.readBytes(body);
        return body;
    }

    public void headersAndProperties() throws Exception {
        var session = session();
        var sent = session.createMessage();
        sent.setJMSCorrelationID(TEXT);
        sent.setJMSType("type");
        sent.setJMSReplyTo(topic());
        sent.setStringProperty("JMSXGroupID", "group");
        for (int i = 0; i < PROPERTIES.size(); i++) {
            sent.setObjectProperty("p" + i, PROPERTIES.get(i));
        }
        session.createProducer(queue()).send(sent, DeliveryMode.NON_PERSISTENT, 7, 600_000);
        var got = next(session.createConsumer(queue(), "p3 = -3 AND JMSPriority = 7"));
        equal(headers(got), headers(sent));
        equal(got.getBooleanProperty("JMSXGroupFirstForConsumer"), true);
        for (int i = 0; i < PROPERTIES.size(); i++) {
            equal(got.getObjectProperty("p" + i), PROPERTIES.get(i));
        }
    }

    private static List<Object> headers(Message m) throws JMSException {
        return List.of(m.getJMSMessageID(), m.getJMSCorrelationID(), m.getJMSType(), m.getJMSReplyTo(), m.getJMSDestination(),
            m.getJMSDeliveryMode(), m.getJMSPriority(), m.getJMSTimestamp(), m.getJMSExpiration(), m.getStringProperty("JMSXGroupID"));
    }

    public void transactedSends() throws Exception {
        var session = session(Session.SESSION_TRANSACTED);
        send(session, queue(), "a b");
        session.rollback();
        send(session, queue(), "c d");
        session.commit();
        send(session, queue(), "e");
        session.close();
        expectLeft("c d");
    }

    public void requestAndReply() throws Exception {
        Session asking = session(), answering = session();
        var requests = answering.createConsumer(queue());
        for (Destination replies : List.of(asking.createTemporaryQueue(), asking.createTemporaryTopic())) {
            var consumer = asking.createConsumer(replies);
            var request = asking.createMessage();
            request.setJMSReplyTo(replies);
            asking.createProducer(queue()).send(request);
            send(answering, next(requests).getJMSReplyTo(), "reply");
            expect(consumer, "reply");
        }
        var deleted = asking.createTemporaryQueue();
        deleted.delete();
        fails(JMSException.class, deleted.getQueueName(), () -> send(asking, deleted, "a")); // from the library or the broker
    }

    public void producerWindow() throws Exception {
        var session = session("useAsyncSend=true", "producerWindowSize=2048");
        var words = "a ".repeat(200).trim();
        send(session, queue(), words);
        expect(session.createConsumer(queue()), words);
    }

    public void fullQueue() throws Exception {
        var session = session();
        var producer = session.createProducer(session.createQueue("small"));
        fails(ResourceAllocationException.class, "Usage Manager Memory Limit reached", () -> {
            for (int i = 0; i < 100; i++) {
                producer.send(session.createTextMessage("x".repeat(10_000)));
            }
        });
        expectLeft("");
    }

    public void scheduling() throws Exception {
        var session = open(connectTo("failover:(" + url + ")?randomize=false"), Session.AUTO_ACKNOWLEDGE);
        var message = session.createTextMessage("later");
        message.setLongProperty(ScheduledMessage.AMQ_SCHEDULED_DELAY, 1000);
        message.setLongProperty(ScheduledMessage.AMQ_SCHEDULED_PERIOD, 100);
        message.setIntProperty(ScheduledMessage.AMQ_SCHEDULED_REPEAT, 2);
        var consumer = session.createConsumer(queue());
        session.createProducer(queue()).send(message);
        expect(consumer, "later");
        equal(System.currentTimeMillis() - message.getJMSTimestamp() >= 500, true); // ActiveMQ rounds to half a second
        expect(consumer, "later later");
    }

    public void keepAlives() throws Exception {
        var connection = connectTo(url + "?wireFormat.maxInactivityDuration=3000");
        Thread.sleep(7000); // the silence is what is checked
        send(open(connection, Session.AUTO_ACKNOWLEDGE), queue(), "a");
    }

    public void clientIdIsExclusive() throws Exception {
        var first = connect("clientID=" + name);
        fails(InvalidClientIDException.class, "already connected", () -> connect("clientID=" + name));
        first.close();
        connect("clientID=" + name);
    }

    public void ownRefusalOfXaAndBlobs() throws Exception {
        var xid = new XATransactionId();
        xid.setGlobalTransactionId(BYTES);
        xid.setBranchQualifier(BYTES);
        var connection = new ActiveMQXAConnectionFactory(url).createXAConnection();
        var resource = connection.createXASession().getXAResource();
        resource.start(xid, XAResource.TMNOFLAGS); // waits for no answer
        fails(XAException.class, "XA transactions are not supported", () -> resource.end(xid, XAResource.TMSUCCESS));
        fails(XAException.class, "XA transactions are not supported", () -> resource.recover(XAResource.TMSTARTRSCAN));
        connection.close();

        var session = (ActiveMQSession) session();
        var blob = session.createBlobMessage(URI.create("file:/nothing").toURL());
        fails(JMSException.class, "blob messages are not supported", () -> session.createProducer(queue()).send(blob));
    }
}
