package bridge

import (
	"context"
	"fmt"
	"net/http"

	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/core/wire"
	"github.com/lockstep/lockstep/internal/remote/toollist"
)

// A plan says how to treat the answer to an admitted message.
type plan struct {
	// mayWrite is false only if the message is known to change nothing.
	mayWrite bool
	// rewrite is nil if the agent sees the result as it is.
	rewrite rewrite
}

// A rewrite returns what the agent sees of a result.
type rewrite func(result []byte) ([]byte, error)

// admit applies write consent and the binding to m, and gives it its plan.
func (b *bridge) admit(ctx context.Context, m *message) error {
	switch m.method {
	case methodGetTask, methodUpdateTask, methodCancelTask:
		return b.admitTask(m)
	case methodListTools:
		m.rewrite = func(page []byte) ([]byte, error) { return b.offer(ctx, m, page) }
	case methodCallTool:
		return b.admitCall(ctx, m)
	case methodReadResource, "resources/subscribe":
		if b.Bound == "" {
			return nil
		}
		c, err := b.catalog(ctx, m)
		if err != nil {
			return err
		}
		return c.binding.bindResource(m)
	}
	return nil
}

// unrestrained reports whether the agent may do all that the token may.
func (b *bridge) unrestrained() bool { return b.Write && b.Bound == "" }

// offer learns from a page of tools/list, and returns the agent's view of it.
func (b *bridge) offer(ctx context.Context, m *message, page []byte) ([]byte, error) {
	c, err := b.newCatalog(toollist.Of(page))
	whole := absent(jsonval.Get(m.params, "cursor")) && kind(jsonval.Get(page, "nextCursor")) != '"'
	if whole {
		b.known.Store(c)
	} else {
		b.known.Store(nil)
	}
	if err != nil && !whole { // another page may publish the scope
		c, err = b.catalog(ctx, m)
	}
	if err != nil || b.unrestrained() {
		return page, err
	}
	return editArray(page, "tools", func(tool []byte) []byte { return b.present(tool, c) }), nil
}

// present returns the definition of a tool as the agent sees it, or nil if it may not.
func (b *bridge) present(tool []byte, c *catalog) []byte {
	switch {
	case !b.Write && !isTrue(tool, "annotations", "readOnlyHint"):
		return nil
	case c.binding.takes(jsonval.String(tool, "name")):
		return c.binding.optionalIn(tool)
	}
	return tool
}

func (b *bridge) admitCall(ctx context.Context, m *message) error {
	if err := unambiguous(m.params, "name", "arguments"); err != nil {
		return err
	}
	c, err := b.catalog(ctx, m)
	if err != nil {
		// Nothing rests on the list here, and the server may well take the call.
		f := failureOf(err)
		if b.unrestrained() && (f.hasCode(codeRefused) || f.status >= http.StatusInternalServerError) {
			m.mayWrite, err = true, nil
		}
		return err
	}
	name := jsonval.String(m.params, "name")
	tool, listed := c.Tool(name)
	m.mayWrite, m.schema = !tool.ReadOnly, tool.InputSchema
	switch {
	case !b.Write && !listed:
		return refuse("the server lists no tool %.128q", name)
	case !b.Write && m.mayWrite:
		return needsWrite(name)
	case c.searches() && name == wire.ToolSearch && !b.Write:
		m.rewrite = rewriteData(onlyReadable)
	case c.searches() && name == wire.ToolDescribe && !b.unrestrained():
		m.rewrite = rewriteData(func(tool []byte) ([]byte, error) {
			if shown := b.present(tool, c); shown != nil {
				return shown, nil
			}
			return nil, needsWrite(jsonval.String(tool, "name"))
		})
	case b.Bound != "" && c.runsOthers(name):
		return c.binding.bindIndirect(m)
	case b.Bound != "":
		return c.binding.bindDirect(m)
	}
	return nil
}

func needsWrite(tool string) error {
	return refuse("the tool %q is not marked read-only, and the bridge was started without --write", tool)
}

// onlyReadable leaves the writes out of what search_tools found.
func onlyReadable(found []byte) ([]byte, error) {
	return editArray(found, "tools", func(tool []byte) []byte {
		if isTrue(tool, "read_only") {
			return tool
		}
		return nil
	}), nil
}

// rewriteData returns the rewrite that applies change to the data of a tool's
// result, and makes the text copy anew.
func rewriteData(change rewrite) rewrite {
	return func(result []byte) ([]byte, error) {
		if isTrue(result, "isError") {
			return result, nil
		}
		data := jsonval.Get(result, "structuredContent")
		if kind(data) != '{' {
			return nil, refuse("the result is withheld: it has no structured content for the bridge to narrow")
		}
		data, err := change(data)
		content := fmt.Appendf(nil, `[{"type":"text","text":%s}]`, quote(string(data)))
		return jsonval.With(jsonval.With(result, "structuredContent", data), "content", content), err
	}
}
