import javax.security.auth.callback.Callback;
import javax.security.auth.callback.UnsupportedCallbackException;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerValidatorCallback;
import org.apache.kafka.common.security.oauthbearer.internals.unsecured.OAuthBearerUnsecuredJws;
import org.apache.kafka.common.security.oauthbearer.internals.unsecured.OAuthBearerUnsecuredValidatorCallbackHandler;

/** Lets a broker take a token with a made-up signature. Java's client wants one, and the broker's own check for tests wants none. */
public class AnySignature extends OAuthBearerUnsecuredValidatorCallbackHandler {
    @Override
    public void handle(Callback[] callbacks) throws UnsupportedCallbackException {
        if (callbacks[0] instanceof OAuthBearerValidatorCallback check) {
            check.token(new OAuthBearerUnsecuredJws(check.tokenValue().replaceAll("[^.]*$", ""), "sub", "scope"));
        } else {
            super.handle(callbacks);
        }
    }
}
