package mcp

import (
	"testing"

	"github.com/lockstep/lockstep/internal/core/surface"
)

func TestTheScopeNamesNoHiddenTool(t *testing.T) {
	for permitted, want := range map[string]string{
		"image":           `{"argument":"graph","tools":["image"]}`,
		"echo image text": `{"argument":"graph","tools":["echo","image"],"listedBy":"text"}`,
	} {
		for _, searchMode := range []bool{false, true} {
			h := permit(newHandler(searchMode), permitted)
			h.Listing.Scope = &surface.Scope{Argument: "graph", Tools: []string{"echo", "image"}, ListedBy: "text"}
			wantIn(t, send(h, post("", "", "", rpc(methodList, ""))), `"lockstep/scope":`+want)
		}
	}
}
