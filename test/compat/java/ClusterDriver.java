import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import redis.clients.jedis.HostAndPort;
import redis.clients.jedis.JedisCluster;
import redis.clients.jedis.exceptions.JedisException;

/**
 * Answers the requests that ../cluster_test.go describes, with Jedis in cluster mode.
 *
 * <pre>java ClusterDriver HOST:PORT,HOST:PORT,...</pre>
 */
public final class ClusterDriver {
  private static final long LIMIT = 10;
  private static final String COUNT =
      "local n = redis.call('INCR', KEYS[1]) redis.call('EXPIRE', KEYS[1], 86400) return n";

  private ClusterDriver() {}

  /** Makes a call for each line of the input. */
  public static void main(String[] args) throws IOException {
    // Jedis asks these for the slots in order, so the test decides which comes first.
    Set<HostAndPort> seeds =
        Arrays.stream(args[0].split(","))
            .map(HostAndPort::from)
            .collect(Collectors.toCollection(LinkedHashSet::new));
    var requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    try (var client = new JedisCluster(seeds)) {
      for (String line = requests.readLine(); line != null; line = requests.readLine()) {
        String[] words = line.split(" ");
        try {
          System.out.println(answer(client, words[0], words[1]));
        } catch (JedisException error) {
          System.out.println("error " + error);
        }
      }
    }
  }

  private static Object answer(JedisCluster client, String call, String key) {
    if (!"script".equals(call)) {
      throw new IllegalArgumentException("unknown call: " + call);
    }
    long count = (Long) client.eval(COUNT, List.of(key), List.of());
    return count <= LIMIT;
  }
}
