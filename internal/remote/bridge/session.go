package bridge

import (
	"context"
	"net/http"
	"time"

	"github.com/lockstep/lockstep/internal/base/transport"
	"github.com/lockstep/lockstep/internal/core/fault"
	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/core/wire"
)

// farewellWait bounds the request that ends a session.
const farewellWait = 2 * time.Second

// A session is what an initialize settled. It does not change once shared.
type session struct {
	version string
	// id is empty for a server that keeps no sessions, as lockstep's do not.
	id string
	// hello is the agent's initialize, with which another can be begun.
	hello *message
}

// settle takes in the result of an initialize.
func (b *bridge) settle(hello *message, header http.Header, result []byte) {
	if version := jsonval.String(result, "protocolVersion"); version != "" {
		b.session.Store(&session{version, header.Get(wire.HeaderSession), hello})
	}
}

// renew replaces a session that the server has forgotten, which an agent on
// standard streams would not know to do. It returns the failure of the message
// that found it so.
func (b *bridge) renew(ended *session) error {
	b.renewing.Lock()
	defer b.renewing.Unlock()
	if b.session.Load() == ended {
		ready, _ := parseMessage([]byte(`{"jsonrpc":"2.0","method":"` + methodInitialized + `"}`))
		for _, m := range []*message{ended.hello, ready} {
			if _, err := b.exchange(b.life, m); err != nil {
				return err
			}
		}
		b.known.Store(nil)
	}
	return own(codeFailed, fault.New(fault.ServiceUnavailable,
		"the server had ended the session, so nothing ran; a new one has begun, and the request can be sent again"))
}

// endSession lets the server free a session. One that is not told will time it out.
func (b *bridge) endSession() {
	s := b.session.Load()
	if s.id == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), farewellWait)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodDelete, b.Target.MCP, nil)
	if err != nil {
		return
	}
	req.Header = (&message{}).header(s)
	if resp, err := b.Target.Send(req, b.Target.Credential.Current(), transport.Write); err == nil {
		resp.Body.Close()
	}
}
