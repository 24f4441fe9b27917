package bridge

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/core/wire"
	"github.com/lockstep/lockstep/internal/remote/client"
)

// catalogLife is how long the bridge trusts a list of tools.
const catalogLife = 5 * time.Minute

// A catalog is what the server's list of tools says. It never changes.
type catalog struct {
	*client.List
	learnt time.Time
	// mode is the server's [surface.MetaToolMode].
	mode string
	// binding is nil unless the bridge is bound.
	binding *binding
}

// newCatalog fails if the bridge is to be bound, and the list does not say how.
func (b *bridge) newCatalog(list *client.List) (*catalog, error) {
	c := &catalog{List: list, learnt: time.Now(), mode: text(list.Meta(surface.MetaToolMode))}
	if b.Bound == "" {
		return c, nil
	}
	var published surface.Scope
	if json.Unmarshal(list.Meta(surface.MetaScope), &published) != nil || published.Argument == "" {
		return nil, refuse("the bridge is to be bound to %q, and the server publishes no argument to bind; "+
			"for such an API the target says `unscoped: true`", b.Bound)
	}
	c.binding = newBinding(published, b.Bound)
	return c, nil
}

// searches reports whether the tools are the four that stand for all others.
func (c *catalog) searches() bool { return c.mode == "search" }

// runsOthers reports whether a tool is one of the server's own, which stand in for others.
func (c *catalog) runsOthers(tool string) bool {
	return c.mode != "" && tool == wire.ToolCallRead || c.searches() && tool == wire.ToolCallWrite
}

// serves reports whether c, which may be nil, is fresh and says enough about m. A list
// that follows policy may have hidden the listing tool, which could be permitted by now.
func (c *catalog) serves(m *message) bool {
	if c == nil || time.Since(c.learnt) > catalogLife {
		return false
	}
	name := text(m.params.get("name"))
	if s := c.binding; s != nil && s.List != "" && s.ListedBy == "" && c.runsOthers(name) {
		return s.takes(text(jsonval.Get(m.params.get("arguments"), "name")))
	}
	_, listed := c.Tool(name)
	return listed || m.method != methodCallTool
}

// catalog returns what is known of the server's tools, and asks the server if that does not serve m.
func (b *bridge) catalog(ctx context.Context, m *message) (*catalog, error) {
	if c := b.known.Load(); c.serves(m) {
		return c, nil
	}
	// Calls that arrive together share one list, which none of them can cancel.
	done := b.lookup.DoChan("", func() (any, error) {
		if c := b.known.Load(); c.serves(m) {
			return c, nil
		}
		c, err := b.list(m)
		b.known.Store(c)
		return c, err
	})
	select {
	case r := <-done:
		return r.Val.(*catalog), r.Err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// list asks for the server's tools, in the protocol era of the agent's message.
func (b *bridge) list(asking *message) (*catalog, error) {
	meta := slices.DeleteFunc(asObject(asking.params.get("_meta")), func(m member) bool {
		return !strings.HasPrefix(m.name, protocolMeta)
	})
	m := &message{id: quote("lockstep-bridge"), method: methodListTools}
	m.envelope = object{{"jsonrpc", quote("2.0")}, {"id", m.id}, {"method", quote(m.method)}}
	if len(meta) > 0 {
		m.params = object{{"_meta", meta.encode()}}
	}
	list, err := client.ReadList(func(cursor []byte) ([]byte, bool, error) {
		m.setParams(m.params.with("cursor", cursor))
		answer, err := b.exchange(b.life, m, false)
		if err == nil && answer.get("result") == nil {
			return nil, true, unlisted(asObject(answer.get("error")))
		}
		f, _ := errors.AsType[*failure](err)
		return answer.get("result"), f != nil && f.status == http.StatusBadRequest, err
	})
	if _, worded := errors.AsType[*failure](err); worded {
		return nil, err
	} else if err != nil {
		return nil, refuse("cannot learn what the server's tools do: %v", err)
	}
	return b.newCatalog(list)
}

// codeUnsupportedVersion tells a client which protocol versions to try instead.
const codeUnsupportedVersion = -32022

// unlisted is the failure of a call whose lookup the server answered with the JSON-RPC error e.
func unlisted(e object) error {
	var code int
	if json.Unmarshal(e.get("code"), &code) == nil && code == codeUnsupportedVersion {
		return &failure{code: code, message: text(e.get("message")), data: asObject(e.get("data"))}
	}
	return errors.New("tools/list failed: " + text(e.get("message")))
}
