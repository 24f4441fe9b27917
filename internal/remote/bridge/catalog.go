package bridge

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/core/wire"
	"github.com/lockstep/lockstep/internal/remote/toollist"
)

// catalogLife is how long the bridge trusts a list of tools.
const catalogLife = 5 * time.Minute

// A catalog is what the server's list of tools says. It never changes.
type catalog struct {
	*toollist.List
	learnt time.Time
	// mode is the server's [surface.MetaToolMode].
	mode string
	// binding is nil unless the bridge is bound.
	binding *binding
}

// newCatalog fails if the bridge is to be bound, and the list does not say how.
func (b *bridge) newCatalog(list *toollist.List) (*catalog, error) {
	c := &catalog{List: list, learnt: time.Now(), mode: jsonval.String(list.Meta(surface.MetaToolMode))}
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
	name := jsonval.String(m.params, "name")
	if s := c.binding; s != nil && s.List != "" && s.ListedBy == "" && c.runsOthers(name) {
		return s.takes(jsonval.String(m.params, "arguments", "name"))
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
	m, _ := parseMessage([]byte(`{"jsonrpc":"2.0","id":"lockstep-bridge","method":"` + methodListTools + `"}`))
	var meta []byte
	for name, value := range jsonval.Members(jsonval.Get(asking.params, "_meta")) {
		if bytes.HasPrefix(name, []byte(protocolMeta)) {
			meta = jsonval.AddMember(meta, string(name), value)
		}
	}
	list, err := toollist.Read(func(cursor []byte) ([]byte, bool, error) {
		m.setParams(jsonval.With(jsonval.With(nil, "_meta", meta), "cursor", cursor))
		page, err := b.exchange(b.life, m)
		f, _ := errors.AsType[*failure](err)
		return page, f != nil && (f.relayed || f.status == http.StatusBadRequest), err
	})
	switch f, _ := errors.AsType[*failure](err); {
	case err == nil:
		return b.newCatalog(list)
	case f != nil && (!f.relayed || f.hasCode(codeUnsupportedVersion)):
		return nil, f
	}
	return nil, refuse("cannot learn what the server's tools do, as tools/list failed: %v", err)
}
