import java.nio.charset.StandardCharsets;
import java.security.Provider;
import java.security.Security;
import java.util.Map;
import javax.security.auth.Subject;
import javax.security.auth.callback.CallbackHandler;
import javax.security.auth.spi.LoginModule;
import javax.security.sasl.SaslServer;
import javax.security.sasl.SaslServerFactory;
import org.apache.kafka.common.errors.SaslAuthenticationException;

/** The mechanism AWS_MSK_IAM. It lets in a signed request with the key id KNOWNKEY, and checks no signature. */
public class IamLogin implements LoginModule {
    static {
        Security.addProvider(new Provider("IamLogin", "1", "for tests") {{
            put("SaslServerFactory.AWS_MSK_IAM", Factory.class.getName());
        }});
    }

    public static class Factory implements SaslServerFactory {
        public String[] getMechanismNames(Map<String, ?> properties) { return new String[] {"AWS_MSK_IAM"}; }

        public SaslServer createSaslServer(String m, String p, String s, Map<String, ?> o, CallbackHandler h) {
            return new Server();
        }
    }

    static class Server implements SaslServer {
        private boolean complete;

        public byte[] evaluateResponse(byte[] message) {
            String text = new String(message, StandardCharsets.UTF_8);
            complete = text.contains("\"x-amz-credential\":\"KNOWNKEY/") && text.contains("x-amz-signature");
            if (!complete) throw new SaslAuthenticationException("Access denied");
            return "{}".getBytes(StandardCharsets.UTF_8);
        }

        public String getMechanismName() { return "AWS_MSK_IAM"; }
        public boolean isComplete() { return complete; }
        public String getAuthorizationID() { return "root"; }
        public byte[] unwrap(byte[] data, int offset, int length) { return data; }
        public byte[] wrap(byte[] data, int offset, int length) { return data; }
        public Object getNegotiatedProperty(String name) { return null; }
        public void dispose() {}
    }

    public void initialize(Subject s, CallbackHandler h, Map<String, ?> state, Map<String, ?> options) {}
    public boolean login() { return true; }
    public boolean commit() { return true; }
    public boolean abort() { return false; }
    public boolean logout() { return true; }
}
