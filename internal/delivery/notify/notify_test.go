package notify

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"
	"github.com/slack-go/slack"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/fleet"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/rollout"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
)

// stand is a notifier whose receiver answers without a network, so that its time can pass at once.
type stand struct {
	*Notifier
	logged bytes.Buffer
	down   atomic.Bool
	// answer, if set, gives the response to a body.
	answer   func(body []byte) *http.Response
	bodies   []string
	requests []*http.Request
}

func (s *stand) RoundTrip(request *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(request.Body)
	if s.bodies, s.requests = append(s.bodies, string(body)), append(s.requests, request); s.down.Load() {
		return nil, &net.DNSError{Name: request.URL.Host, Err: "no such host"}
	}
	if s.answer != nil {
		return s.answer(body), err
	}
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, err
}

func newStand(t *testing.T, format string) *stand {
	s := &stand{}
	s.Notifier = New(t.Context(), slog.New(slog.NewTextHandler(&s.logged, nil)), func(context.Context, string) (map[string][]byte, error) {
		return map[string][]byte{"url": []byte("https://hidden.example/hidden\n"), "signingKey": []byte("key")}, nil
	}, func(...fleet.Key) {})
	s.transport = func([]byte) (http.RoundTripper, error) { return s, nil }
	s.SetReceivers("", []*settings.Notification{{SecretName: "r", Format: format}})
	return s
}

func (s *stand) notice(pool, event, text string) {
	s.Set(fleet.Key{Namespace: "ns", Name: pool}, []record.Notice{{ID: pool + event, Event: event, Revision: text, Message: text, At: metav1.Now(), For: []string{"r"}}})
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func TestOneEditOfFiveHundredPoolsIsAFewMessages(t *testing.T) {
	for _, format := range []string{settings.Slack, "CloudEvents"} {
		synctest.Test(t, func(t *testing.T) {
			s := newStand(t, format)
			for i := range 500 {
				s.notice(fmt.Sprint("pool-", i), settings.Succeeded, "rev-2")
				pass(500 * time.Millisecond)
			}
			pass(10 * time.Minute)
			assert.Len(t, s.bodies, 7, format)
			assert.Equal(t, []Health{{Receiver: "r"}}, s.Health())
		})
	}
}

func TestAReceiverThatIsDownGetsTheSameSignedEventLaterAndItsAddressIsNotLogged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStand(t, "CloudEvents")
		s.down.Store(true)
		s.notice("pool", settings.Failed, "rev-2")
		pass(time.Hour)
		assert.Equal(t, []Health{{"r", 1, true}}, s.Health())
		assert.Contains(t, s.logged.String(), "cannot be reached")
		assert.NotContains(t, s.logged.String(), "hidden")

		s.down.Store(false)
		pass(maxBackOff)
		assert.Equal(t, []rollout.Delivery{{ID: "poolFailed", Receiver: "r"}}, s.Delivered(fleet.Key{Namespace: "ns", Name: "pool"}))
		require.Len(t, slices.Compact(s.bodies), 1)
		var sent event.Event
		require.NoError(t, json.Unmarshal([]byte(s.bodies[0]), &sent))
		assert.NoError(t, sent.Validate())
		signature := hmac.New(sha256.New, []byte("key"))
		signature.Write([]byte(s.bodies[0]))
		assert.Equal(t, fmt.Sprintf("sha256=%x", signature.Sum(nil)), s.requests[0].Header.Get(SignatureHeader))
	})
}

func TestAReceiverGetsTheTimeThatItAsksFor(t *testing.T) {
	for _, format := range []string{settings.Slack, "CloudEvents"} {
		synctest.Test(t, func(t *testing.T) {
			s := newStand(t, format)
			var calls atomic.Int64
			s.answer = func([]byte) *http.Response {
				calls.Add(1)
				return &http.Response{StatusCode: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"40"}}, Body: http.NoBody}
			}
			s.notice("pool", settings.Failed, "rev-2")
			pass(gatherTime + 39*time.Second)
			assert.EqualValues(t, 1, calls.Load(), format)
			pass(2 * time.Second)
			assert.EqualValues(t, 2, calls.Load(), format)
			assert.NotContains(t, s.logged.String(), "hidden")
		})
	}
}

func TestABatchFitsAnyIntermediaryAndIsHalvedForASmallerOne(t *testing.T) {
	for limit, refusals := range map[int]bool{64 << 10: false, 5 << 10: true} {
		synctest.Test(t, func(t *testing.T) {
			s, refused := newStand(t, "CloudEvents"), false
			s.answer = func(body []byte) *http.Response {
				if len(body) > limit {
					refused = true
					return &http.Response{StatusCode: http.StatusRequestEntityTooLarge, Body: http.NoBody}
				}
				return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}
			}
			for i := range 500 {
				s.notice(fmt.Sprint("pool-", i), settings.Succeeded, "rev-2")
			}
			pass(time.Minute)
			assert.Equal(t, []any{[]Health{{Receiver: "r"}}, refusals}, []any{s.Health(), refused})
		})
	}
}

func TestAMessageThatIsRefusedHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStand(t, "CloudEvents")
		s.answer = func(body []byte) *http.Response {
			if strings.Contains(string(body), settings.Succeeded) {
				return &http.Response{StatusCode: http.StatusUnprocessableEntity, Body: http.NoBody}
			}
			return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}
		}
		s.notice("first", settings.Succeeded, "rev-2")
		pass(time.Minute)
		s.notice("second", settings.Failed, "rev-3")
		pass(10 * time.Minute)
		assert.Equal(t, []Health{{"r", 1, true}}, s.Health())
	})
}

func TestOthersTextStaysTextInSlack(t *testing.T) {
	const hostile = "<!channel> *now* <https://example.com|click> :fire:"
	message := slackMessage([]Item{{Event: settings.Failed, Revision: hostile, Message: hostile, Command: "kubectl …"}})
	assert.Equal(t, "Sandbox rollouts: 1 Failed", message.Text)
	text := message.Blocks.BlockSet[0].(*slack.SectionBlock).Text
	assert.Equal(t, []any{slack.PlainTextType, false}, []any{text.Type, *text.Emoji})
	assert.Contains(t, text.Text, hostile+"\nkubectl …")

	named := slackMessage([]Item{{Cluster: "<!here>", Event: settings.Failed}})
	assert.Equal(t, "Sandbox rollouts in &lt;!here&gt;: 1 Failed", named.Text)
	assert.Contains(t, named.Blocks.BlockSet[0].(*slack.SectionBlock).Text.Text, "[<!here>] ")
}
