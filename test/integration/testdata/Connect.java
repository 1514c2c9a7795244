import java.util.Properties;
import javax.security.auth.login.Configuration;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.common.utils.Utils;

/**
 * Connects as Kafka's tools do with --command-config. A command is the brokers, a properties file and
 * system properties as NAME=VALUE. The answer is the cluster's id, or why there is none.
 */
public class Connect {
    public static void main(String[] args) {
        Console.serve(words -> {
            Properties before = (Properties) System.getProperties().clone();
            for (int i = 2; i < words.length; i++) {
                String[] property = words[i].split("=", 2);
                System.setProperty(property[0], property[1]);
            }
            Configuration.setConfiguration(null); // The JAAS file is read anew.
            Properties settings = Utils.loadProps(words[1]);
            settings.put("bootstrap.servers", words[0]);
            try (Admin admin = Admin.create(settings)) {
                System.out.println(admin.describeCluster().clusterId().get());
            } catch (Exception e) {
                for (Throwable cause = e; cause != null; cause = cause.getCause()) {
                    System.out.println(cause);
                }
            }
            System.setProperties(before);
        });
    }
}
