import java.util.Map;
import java.util.Set;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** Refuses topic settings as a managed service does. The start of a topic's name says which service. */
public class ManagedPolicy implements CreateTopicPolicy {
    private static final Set<String> MSK_SERVERLESS = Set.of(
        "cleanup.policy", "compression.type", "max.message.bytes", "message.timestamp.difference.max.ms",
        "message.timestamp.type", "retention.bytes", "retention.ms");

    public void validate(RequestMetadata request) {
        String topic = request.topic();
        for (Map.Entry<String, String> entry : request.configs().entrySet()) {
            String name = entry.getKey(), value = entry.getValue();
            boolean refused = false;
            if (topic.startsWith("confluent")) {
                refused = name.equals("unclean.leader.election.enable")
                    || name.equals("segment.bytes") && Long.parseLong(value) < 52428800
                    || name.equals("max.message.bytes") && Long.parseLong(value) > 8388608;
            } else if (topic.startsWith("msk")) {
                refused = !MSK_SERVERLESS.contains(name);
            } else if (topic.startsWith("finite") && new java.io.File(marker(topic)).exists()) {
                refused = name.equals("retention.ms") && value.equals("-1");
            }
            if (refused) throw new PolicyViolationException(name + " may not be " + value);
        }
    }

    private String markers;

    /** A file in this folder, named as the group is, puts that group's policy in force. */
    private String marker(String topic) {
        return markers + "/" + topic.split("-")[0];
    }

    public void configure(Map<String, ?> settings) {
        markers = (String) settings.get("managed.policy.markers");
    }

    public void close() {}
}
