package notify

import (
	"bytes"
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"syscall"

	"github.com/cloudevents/sdk-go/v2/event"
	"github.com/slack-go/slack"
	"github.com/slack-go/slack/slackutilsx"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/outbound"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/checksum"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/clip"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
)

const (
	// SignatureHeader holds `sha256=` and the hex HMAC of a CloudEvent's body.
	SignatureHeader = "X-Signature-256"
	// shownPerEvent is how many pools a Slack message spells out for each kind of event.
	shownPerEvent  = 8
	maxAnswerBytes = 1 << 20
)

// send returns an error that holds no part of the address, which is a secret.
func (n *Notifier) send(ctx context.Context, r *receiver, items []Item) error {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	secret, err := n.readSecret(ctx, r.name)
	if err != nil {
		return err
	}
	address := strings.TrimSpace(string(secret["url"]))
	if parsed, err := url.Parse(address); err != nil || parsed.Host == "" || (parsed.Scheme != "http" && parsed.Scheme != "https") {
		return errors.New("the Secret's key `url` must hold an http or https address")
	}
	next, err := n.transport(secret["ca.crt"])
	if err != nil {
		return err
	}
	client := outbound.Client(outbound.Limited{Next: next, MaxBytes: maxAnswerBytes})
	if r.format == settings.Slack {
		err = slack.PostWebhookCustomHTTPContext(ctx, address, client, slackMessage(items))
	} else {
		err = postCloudEvent(ctx, client, address, bytes.TrimSpace(secret["signingKey"]), items)
	}
	if busy, ok := errors.AsType[outbound.BusyError](err); ok {
		return busy
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return errors.New("the receiver cannot be reached: " + whyUnreachable(failed))
	}
	return err
}

type statusError int

func (s statusError) Error() string { return fmt.Sprintf("the receiver answers %d", int(s)) }

// isTooLarge takes Slack's 400 too, which is its answer to too much text.
func isTooLarge(err error) bool {
	ofSlack, _ := errors.AsType[slack.StatusCodeError](err)
	return errors.Is(err, statusError(http.StatusRequestEntityTooLarge)) ||
		ofSlack.Code == http.StatusRequestEntityTooLarge || ofSlack.Code == http.StatusBadRequest
}

// refusesOnlyThis tells a receiver that may well take other messages.
func refusesOnlyThis(err error) bool {
	status, _ := errors.AsType[statusError](err)
	return isTooLarge(err) || status == http.StatusBadRequest || status == http.StatusUnprocessableEntity
}

func whyUnreachable(err *url.Error) string {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno.Error()
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "its certificate is not trusted: put its authority in the Secret as ca.crt"
	}
	if err.Timeout() {
		return "it does not answer in time"
	}
	return "check the host in the Secret's `url`"
}

// slackMessage puts what others wrote only in plain text, where Slack reads no markup, link or mention.
func slackMessage(items []Item) *slack.WebhookMessage {
	var titles []string
	var blocks []slack.Block
	add := func(text string) {
		blocks = append(blocks, slack.NewSectionBlock(plainText(clip.To(text, 2900)), nil, nil))
	}
	groups := byEvent(items)
	slices.SortFunc(groups, func(a, b []Item) int {
		return cmp.Compare(slices.Index(settings.Events, a[0].Event), slices.Index(settings.Events, b[0].Event))
	})
	for _, group := range groups {
		titles = append(titles, fmt.Sprintf("%d %s", len(group), group[0].Event))
		for _, item := range group[:min(len(group), shownPerEvent)] {
			line := fmt.Sprintf("%s: %s in %s/%s: %s", item.Event, item.Revision, item.Namespace, item.Pool, item.Message)
			add(strings.TrimPrefix("["+item.Cluster+"] ", "[] ") + strings.TrimSuffix(line, ": ") + "\n" + item.Command)
		}
		if more := len(group) - shownPerEvent; more > 0 {
			add(fmt.Sprintf("%s: %d more\nkubectl sandbox-rollout list -A", group[0].Event, more))
		}
	}
	blocks = append(blocks, slack.NewContextBlock("", plainText("id "+idOf(items))))
	// This text is read as markup.
	where := strings.TrimSuffix("Sandbox rollouts in "+slackutilsx.EscapeMessage(items[0].Cluster), " in ")
	return &slack.WebhookMessage{Text: where + ": " + strings.Join(titles, ", "), Blocks: &slack.Blocks{BlockSet: blocks}}
}

func plainText(text string) *slack.TextBlockObject {
	return slack.NewTextBlockObject(slack.PlainTextType, text, false, false)
}

// idOf is the same whenever the same items are sent together.
func idOf(items []Item) string {
	var ids []string
	for _, item := range items {
		ids = append(ids, item.ID)
	}
	return checksum.Of(ids)
}

// Data is that of a CloudEvent.
type Data struct {
	Items []Item `json:"items"`
}

// postCloudEvent uses the structured mode, so that the signature covers the id and the type too.
func postCloudEvent(ctx context.Context, client *http.Client, address string, key []byte, items []Item) error {
	e := event.New()
	e.SetID(idOf(items))
	e.SetSource(v1alpha1.ModuleName)
	e.SetType("io.deckhouse.sandbox.rollout." + items[0].Event)
	e.SetTime(items[len(items)-1].Time)
	if err := e.SetData(event.ApplicationJSON, Data{items}); err != nil {
		return err
	}
	body, err := e.MarshalJSON()
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", event.ApplicationCloudEventsJSON)
	if len(key) > 0 {
		signature := hmac.New(sha256.New, key)
		signature.Write(body)
		request.Header.Set(SignatureHeader, "sha256="+hex.EncodeToString(signature.Sum(nil)))
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	_ = response.Body.Close()
	if response.StatusCode/100 != 2 {
		return statusError(response.StatusCode)
	}
	return nil
}
