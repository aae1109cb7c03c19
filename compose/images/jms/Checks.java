import java.io.PrintWriter;
import java.lang.reflect.*;
import java.util.*;
import java.util.concurrent.*;
import javax.jms.*;
import javax.jms.Queue;
import org.apache.activemq.ActiveMQConnection;
import org.apache.activemq.ActiveMQConnectionFactory;

/**
 * The base of the checks. Each public method of a subclass is one, with connections and destinations of
 * its own. One whose name starts with "own" is of behaviour in which mqbroker differs from ActiveMQ.
 */
abstract class Checks {
    static final int PATIENCE_MILLIS = 30_000;

    String name, url;
    private final List<Connection> connections = new ArrayList<>();

    /** Runs all at once, and writes a line for each: its name, and then "pass" or what went wrong. */
    static void runAll(String url, PrintWriter out) throws Exception {
        var threads = Executors.newFixedThreadPool(6);
        var results = new TreeMap<String, Future<?>>();
        for (var group : List.of(MessageChecks.class, ConsumerChecks.class, FailoverChecks.class)) {
            for (var method : group.getDeclaredMethods()) {
                if (Modifier.isPublic(method.getModifiers())) {
                    Checks checks = group.getDeclaredConstructor().newInstance();
                    results.put(method.getName(), threads.submit(() -> checks.run(method, url)));
                }
            }
        }
        for (var result : results.entrySet()) {
            out.println(result.getKey() + " " + result.getValue().get());
        }
    }

    private String run(Method method, String url) throws Exception {
        this.name = method.getName();
        this.url = url;
        try {
            method.invoke(this);
            for (var connection : connections) {
                connection.close();
            }
            return "pass";
        } catch (InvocationTargetException e) {
            e.getCause().printStackTrace();
            return Main.describe(e.getCause());
        }
    }

    /** Connects with the given options of the connection factory, such as "useCompression=true". */
    ActiveMQConnection connect(String... options) throws JMSException {
        return connectTo(url + "?connectionTimeout=" + PATIENCE_MILLIS, options);
    }

    ActiveMQConnection connectTo(String address, String... options) throws JMSException {
        for (var option : options) {
            address += "&jms." + option;
        }
        var connection = (ActiveMQConnection) new ActiveMQConnectionFactory(address).createConnection();
        connection.start();
        connections.add(connection);
        return connection;
    }

    static Session open(Connection connection, int mode) throws JMSException {
        return connection.createSession(mode == Session.SESSION_TRANSACTED, mode);
    }

    Session session(int mode, String... options) throws JMSException {
        return open(connect(options), mode);
    }

    Session session(String... options) throws JMSException {
        return session(Session.AUTO_ACKNOWLEDGE, options);
    }

    Queue queue() {
        return new org.apache.activemq.command.ActiveMQQueue(name);
    }

    Topic topic() {
        return new org.apache.activemq.command.ActiveMQTopic(name);
    }

    Queue deadLetters() {
        return new org.apache.activemq.command.ActiveMQQueue("DLQ." + name);
    }

    /** Sends a text message for each word. */
    static void send(Session session, Destination to, String words) throws JMSException {
        var producer = session.createProducer(to);
        for (var word : words.split(" ")) {
            producer.send(session.createTextMessage(word));
        }
    }

    static Message next(MessageConsumer consumer) throws JMSException {
        return Objects.requireNonNull(consumer.receive(PATIENCE_MILLIS), "no message came");
    }

    /** Receives a message for each word, with a ' after the word if it is redelivered, and returns the last. */
    static Message expect(MessageConsumer consumer, String words) throws JMSException {
        Message message = null;
        for (var word : words.split(" ")) {
            message = next(consumer);
            equal(((TextMessage) message).getText() + (message.getJMSRedelivered() ? "'" : ""), word);
        }
        return message;
    }

    /** Shows that the queue holds exactly these, by receiving up to a message sent behind them. */
    void expectLeft(String words) throws JMSException {
        var session = session();
        send(session, queue(), "end");
        expect(session.createConsumer(queue()), (words + " end").trim());
    }

    static void equal(Object got, Object want) {
        if (!Objects.deepEquals(got, want)) {
            throw new AssertionError("got " + got + ", want " + want);
        }
    }

    interface Action {
        void run() throws Exception;
    }

    static void fails(Class<? extends Exception> type, String text, Action action) throws Exception {
        try {
            action.run();
        } catch (Exception e) {
            if (type.isInstance(e) && String.valueOf(e.getMessage()).contains(text)) {
                return;
            }
            throw e;
        }
        throw new AssertionError("want " + type.getName());
    }
}
