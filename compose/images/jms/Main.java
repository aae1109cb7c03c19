import java.io.*;
import java.net.*;
import java.nio.charset.StandardCharsets;

/**
 * Lets a test drive ActiveMQ's Java client over port 7000. A command is a line; its answer is any number
 * of lines and then "ok" or "error CAUSE".
 */
public class Main {
    private static Orders orders;

    public static void main(String[] args) throws IOException {
        try (var listener = new ServerSocket(7000)) {
            System.out.println("ready");
            while (true) {
                try (var socket = listener.accept()) {
                    serve(socket);
                }
            }
        }
    }

    private static void serve(Socket socket) throws IOException {
        var in = new BufferedReader(new InputStreamReader(socket.getInputStream(), StandardCharsets.UTF_8));
        var out = new PrintWriter(socket.getOutputStream(), true, StandardCharsets.UTF_8);
        for (String line; (line = in.readLine()) != null; ) {
            try {
                run(line.split(" ", 2), out);
                out.println("ok");
            } catch (Exception e) {
                e.printStackTrace();
                out.println("error " + describe(e));
            }
        }
    }

    private static void run(String[] command, PrintWriter out) throws Exception {
        switch (command[0]) {
            case "check" -> Checks.runAll(command[1], out);
            case "connect" -> orders = new Orders(command[1].split(" "));
            case "send" -> orders.sendUpTo(Integer.parseInt(command[1]));
            case "await" -> orders.awaitConfirmed(Integer.parseInt(command[1]));
            case "record" -> orders.record(command[1]);
            case "drain" -> orders.drain().forEach(out::println);
            default -> throw new IllegalArgumentException("no command is named " + command[0]);
        }
    }

    static String describe(Throwable failure) {
        return String.valueOf(failure).replace('\n', ' ');
    }
}
