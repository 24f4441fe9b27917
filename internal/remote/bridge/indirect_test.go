package bridge

import (
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/core/wire"
)

func TestCallReadToolIsBoundBesideTheOwnTools(t *testing.T) {
	tools := strings.NewReplacer(
		`},"tools":[`, `},"tools":[{"name":"call_read_tool","annotations":{"readOnlyHint":true}},`,
		`"_meta":{`, `"_meta":{"lockstep/toolMode":"direct",`,
	).Replace(allTools)
	f := newFake(t, tools, nil)
	a := connect(t, f, Options{Bound: "7"})
	expectRefused(t, a.call(wire.ToolCallRead, `{"name":"get","arguments":{"site":"8"}}`))
	expectRefused(t, a.call(wire.ToolCallRead, `{"name":"sites","select":"$..id"}`))
	expectUnsent(t, f, methodCallTool)
	answer := a.call(wire.ToolCallRead, `{"name":"get","select":"$"}`)
	expect(t, answer, "result.structuredContent.arguments", `{"site":"7"}`)
}

func TestAListingThatWasHiddenIsNarrowedOncePermitted(t *testing.T) {
	hidden := strings.Replace(searchTools, `"listedBy":"sites",`, "", 1)
	f := newFake(t, hidden, answering(methodCallTool, toolResult(`{"sites":[{"id":"7"},{"id":"8"}]}`)))
	a := connect(t, f, Options{Bound: "7"})
	a.ask(methodListTools, "{}")
	f.setTools(searchTools)
	expect(t, a.call(wire.ToolCallRead, `{"name":"sites"}`), "result.structuredContent.sites", `[{"id":"7"}]`)
}
