package main

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
)

// wide measures the features that the three calls leave out.
func (b *bench) wide() {
	var table strings.Builder
	run := func(name string, callers int, contenders func() []contender) {
		if wanted(name) {
			cs := contenders()
			printFigures(&table, name, cs, b.compare(callers, cs...))
		}
	}
	// beside serves a document by lockstep and, with the same tools, by mcp-go.
	beside := func(spec string, r request) []contender {
		tools := b.write("tools.json", output(".", b.path("lockstep"), "tools", "--spec", spec, "--json"))
		return []contender{{lockstep, b.forwarding(spec), r},
			{mcpGo, program{name: "mcpgo", args: []string{"-tools", tools, "-upstream", b.upstream}}, r}}
	}
	get := operations()[0]
	getItem := legacy.call(get.tool, []byte(get.arguments), b.want(get))

	for _, n := range []int{25, 1000} {
		run(fmt.Sprintf("`tools/list`, %d tools", n), *callers, func() []contender {
			return beside(b.manyOperations(n), legacy.list(n))
		})
	}
	run("Body with `oneOf` and `$ref`, 2 KB", *callers, func() []contender {
		return beside(b.write("orders.yaml", []byte(ordersDocument)),
			legacy.call("place_order", order(), []byte(`{"ok":true}`)))
	})
	run("Result of 900 KB", *callers, func() []contender {
		want := routeRequest(http.MethodGet, "/large", nil, nil).once(b.upstream)
		return beside(b.write("orders.yaml", []byte(ordersDocument)), legacy.call("get_large", []byte("{}"), want))
	})
	run("Search mode, 1,000 tools", *callers, func() []contender {
		return []contender{
			{"`search_tools`", b.forwarding(b.manyOperations(1000), "--tool-mode", "search"),
				legacy.call("search_tools", []byte(`{"query":"change the owner of a ledger"}`), nil)},
			{"`call_read_tool`, forwarded", b.forwarding(itemsDir+"/openapi.yaml", "--tool-mode", "search"),
				legacy.call("call_read_tool", []byte(`{"name":"get_item","arguments":{"id":7}}`), b.want(get))},
		}
	})
	run("A wrapped `http.Handler`", *callers, func() []contender {
		want := []byte(`{"text":"Hello, world"}`)
		return []contender{
			{"by its tool", program{name: "wrap"}, legacy.call("get_greeting", []byte(`{"name":"world"}`), want)},
			{"by its route", program{name: "wrap"}, routeRequest(http.MethodGet, "/greetings/world", nil, want)},
		}
	})
	run("`get_item`, with a step on", *callers, func() []contender {
		return []contender{
			{"none", b.inProcess(), getItem},
			{"`--rate-limit`", b.inProcess("--rate-limit", "1000000/s"), getItem},
			{"`--audit-log`", b.inProcess("--audit-log", b.path("audit.jsonl")), getItem},
		}
	})
	run("`get_item`, by credential", *callers, func() []contender {
		signedTrust, signed := b.signedToken()
		oidcTrust, oidc := b.oidcToken()
		return []contender{
			{"static token", b.inProcess(), getItem},
			{"signed token", b.inProcess("--data-token-trust", signedTrust), getItem.withToken(signed)},
			{"OIDC token", b.inProcess("--oidc-identity-trust", oidcTrust), getItem.withToken(oidc)},
		}
	})
	run("`get_item`, 1,000 policies", *callers, func() []contender {
		policies := func(name, format string) program {
			var text bytes.Buffer
			for i := range 999 {
				fmt.Fprintf(&text, format+"\n", i)
			}
			return b.inProcess("--policy", b.write(name,
				append(text.Bytes(), `permit (principal == Lockstep::Actor::"default", action, resource);`...)))
		}
		return []contender{
			{
				"one for each actor",
				policies(
					"actors.cedar",
					`permit (principal == Lockstep::Actor::"a%d", action == Lockstep::Action::"read", resource);`,
				),
				getItem,
			},
			{"all with conditions", policies("conditions.cedar",
				`forbid (principal, action, resource) when { context.operation like "op%d" };`), getItem},
		}
	})
	run("`get_item` over stdio, one caller", 1, func() []contender {
		ours := b.inProcess("--stdio")
		ours.stdio = true
		return []contender{
			{lockstep, ours, getItem},
			{mcpGo, program{name: "mcpgo", args: []string{"-stdio", "-tools", itemsDir + "/gen/tools.json"},
				stdio: true}, getItem},
		}
	})
	run("`get_item` through a bridge, one caller", 1, func() []contender {
		url := b.start(serverCore, b.inProcess()).url + "/mcp"
		cs := []contender{
			{"no bridge", b.inProcess(), getItem},
			{"`lockstep mcp`", program{name: "lockstep", args: []string{"mcp", "--url", url}, stdio: true}, getItem},
		}
		if *remote != "" {
			args := []string{url, "--allow-http", "--transport", "http-only", "--silent", "--header",
				"Authorization: Bearer " + token}
			cs = append(cs, contender{"mcp-remote", program{name: *remote, args: args, stdio: true}, getItem})
		}
		return cs
	})
	fmt.Print(figuresHead, &table)

	if wanted("start") {
		fmt.Print("\n", startHead)
		b.firstAnswer("Generated server, 3 tools", b.inProcess(), getItem)
		b.firstAnswer("`lockstep serve`, 3 tools", b.forwarding(itemsDir+"/openapi.yaml"), getItem)
		b.firstAnswer("mcp-go, 3 tools", program{name: "mcpgo", args: []string{"-tools", itemsDir + "/gen/tools.json"}},
			getItem)
		for _, c := range beside(b.manyOperations(1000), legacy.list(1000)) {
			b.firstAnswer(c.name+", listing 1,000 tools", c.program, c.request)
		}
	}
}
