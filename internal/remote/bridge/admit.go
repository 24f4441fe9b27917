package bridge

import (
	"context"
	"net/http"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/core/wire"
	"github.com/lockstep/lockstep/internal/remote/client"
)

// A plan says how to treat the answer to an admitted message.
type plan struct {
	// mayWrite is false only if the message is known to change nothing.
	mayWrite bool
	rewrite  rewrite
}

// A rewrite returns what the agent sees of a result. If it is nil or returns
// nil, that is all of it.
type rewrite func(result object) (object, error)

// admit applies write consent and the binding to m, which it may change.
func (b *bridge) admit(ctx context.Context, m *message) (plan, error) {
	switch m.method {
	case methodGetTask, methodUpdateTask, methodCancelTask:
		return b.admitTask(m)
	case methodListTools:
		return plan{rewrite: func(result object) (object, error) { return b.offer(ctx, m, result) }}, nil
	case methodCallTool:
		return b.admitCall(ctx, m)
	case methodReadResource, "resources/subscribe":
		if b.Bound != "" {
			return b.admitResource(ctx, m)
		}
	}
	return plan{}, nil
}

// offer learns from a page of tools/list, and returns the agent's view of it.
func (b *bridge) offer(ctx context.Context, m *message, result object) (object, error) {
	c, err := b.newCatalog(client.ListOf(result.encode()))
	whole := absent(m.params.get("cursor")) && result.get("nextCursor").Kind() != '"'
	if whole {
		b.known.Store(c)
	} else {
		b.known.Store(nil)
	}
	if err != nil && !whole { // another page may publish the scope
		c, err = b.catalog(ctx, m)
	}
	if err != nil || b.Write && b.Bound == "" {
		return nil, err
	}
	return result.with("tools", mapArray(result.get("tools"), func(definition jsontext.Value) jsontext.Value {
		if tool := b.present(asObject(definition), c); tool != nil {
			return tool.encode()
		}
		return nil
	})), nil
}

// present returns the definition of a tool as the agent sees it, or nil if it may not.
func (b *bridge) present(tool object, c *catalog) object {
	switch {
	case !b.Write && !isTrue(jsonval.Get(tool.get("annotations"), "readOnlyHint")):
		return nil
	case c.binding.takes(text(tool.get("name"))):
		return c.binding.optionalIn(tool)
	}
	return tool
}

func (b *bridge) admitCall(ctx context.Context, m *message) (plan, error) {
	if err := m.params.unambiguous("name", "arguments"); err != nil {
		return plan{}, err
	}
	name := text(m.params.get("name"))
	c, err := b.catalog(ctx, m)
	if err != nil {
		// Nothing rests on the list here, and the server may well take the call.
		f := failureOf(err)
		if b.Write && b.Bound == "" && (f.code == codeRefused || f.status >= http.StatusInternalServerError) {
			return plan{mayWrite: true}, nil
		}
		return plan{}, err
	}
	tool, listed := c.Tool(name)
	switch {
	case !b.Write && !listed:
		return plan{}, refuse("the server lists no tool %.128q", name)
	case !b.Write && !tool.ReadOnly:
		return plan{}, needsWrite(name)
	}
	m.schema = tool.InputSchema
	p := plan{mayWrite: !tool.ReadOnly}
	switch {
	case c.searches() && name == wire.ToolSearch && !b.Write:
		p.rewrite = rewriteData(onlyReadable)
	case c.searches() && name == wire.ToolDescribe && (!b.Write || b.Bound != ""):
		p.rewrite = rewriteData(func(tool object) (object, error) {
			if shown := b.present(tool, c); shown != nil {
				return shown, nil
			}
			return nil, needsWrite(text(tool.get("name")))
		})
	case b.Bound != "":
		bind := c.binding.bindDirect
		if c.runsOthers(name) {
			bind = c.binding.bindIndirect
		}
		var params object
		params, p.rewrite, err = bind(m.params)
		m.setParams(params)
	}
	return p, err
}

func needsWrite(tool string) error {
	return refuse("the tool %q is not marked read-only, and the bridge was started without --write", tool)
}

// onlyReadable leaves the writes out of what search_tools found.
func onlyReadable(found object) (object, error) {
	reads := func(tool []byte) bool { return isTrue(jsonval.Get(tool, "read_only")) }
	return found.with("tools", filterArray(found.get("tools"), reads)), nil
}

// rewriteData returns the rewrite that applies change to the data of a tool's
// result, and makes the text copy anew.
func rewriteData(change func(data object) (object, error)) rewrite {
	return func(result object) (object, error) {
		if isTrue(result.get("isError")) {
			return nil, nil
		}
		data := result.get("structuredContent")
		if data.Kind() != '{' {
			return nil, refuse("the result is withheld: it has no structured content for the bridge to narrow")
		}
		changed, err := change(asObject(data))
		if err != nil {
			return nil, err
		}
		data = changed.encode()
		content := slices.Concat([]byte(`[{"type":"text","text":`), quote(string(data)), []byte("}]"))
		return result.with("structuredContent", data).with("content", content), nil
	}
}

func (b *bridge) admitResource(ctx context.Context, m *message) (plan, error) {
	if err := m.params.unambiguous("uri"); err != nil {
		return plan{}, err
	}
	c, err := b.catalog(ctx, m)
	if err != nil {
		return plan{}, err
	}
	narrow, err := c.binding.bindResource(text(m.params.get("uri")))
	return plan{rewrite: narrow}, err
}
