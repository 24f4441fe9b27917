package graph_test

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"
)

// alpMap is the path of a cell that holds "hi".
const alpMap = "/blob?entity=node&type=Hut&id=alp&property=map"

func alpCell(more args) args {
	cell := args{"entity": "node", "type": "Hut", "id": "alp", "property": "map"}
	maps.Copy(cell, more)
	return cell
}

func etag(content string) string { return fmt.Sprintf(`"%x"`, sha256.Sum256([]byte(content))) }

func (c client) put(path, content string) reply {
	return c.send(http.MethodPut, "/graphs/"+c.graph+path, "application/octet-stream", content)
}

func TestBlobLifeCycle(t *testing.T) {
	t.Parallel()
	c := loaded(t).as("admin")
	first := c.head("main")
	headers := []string{"ETag", etag("hi"), "Content-Length", "2", "Lockstep-Snapshot-Id", first}
	c.get(alpMap).has(200, "hi", headers...).has(200, "hi", "Content-Type", "application/octet-stream")
	c.do(http.MethodHead, alpMap, nil).has(200, "", headers...)

	const content = "\x00\xff<html>"
	c.put(alpMap, content).is(200, `{"selector":%s,"branch":"main","actor_id":"admin",
		"kind":"managed","size":8,"etag":%q}`, encode(alpCell(nil)), etag(content))
	c.get(alpMap).has(200, content, "Content-Type", "application/octet-stream")
	c.put(alpMap, content).is(200, `{"commit":null}`)
	c.get(alpMap+"&snapshot="+first).has(200, "hi")
	c.tool("blobs_stat", alpCell(args{"snapshot": first})).is(200, `{
		"selector":%s,"kind":"managed","size":2,"etag":%q,"uri":"<absent>",
		"target":{"branch":"<absent>","snapshot":%q,"resolved_snapshot":%[3]q}
	}`, encode(alpCell(nil)), etag("hi"), first)

	c.put(alpMap, "").is(200, `{"kind":"managed","size":0}`)
	c.get(alpMap).has(200, "", "ETag", etag(""), "Content-Length", "0")
	c.tool("blobs_stat", alpCell(nil)).is(200, `{"kind":"managed","size":0}`)

	c.tool("blobs_clear", alpCell(nil)).is(200, `{"kind":"null","size":"<absent>","etag":"<absent>","commit":{}}`)
	c.delete(alpMap).is(200, `{"kind":"null","commit":null}`)
	c.get(alpMap).refused(404, "not_found", "")
	c.do(http.MethodHead, alpMap, nil).has(404, "")
}

func TestBlobRefusals(t *testing.T) {
	t.Parallel()
	c := loaded(t).as("admin")
	for _, tt := range []struct {
		old, new string
		status   int
	}{
		{"id=alp", "id=nope", 404},
		{"map", "map&branch=nope", 404},
		{"map", "notes", 400},
		{"map", "nope", 400},
		{"Hut", "Nope", 400},
		{"node", "edge", 400},
		{"node", "thing", 400},
		{"&id=alp", "", 400},
	} {
		path := strings.Replace(alpMap, tt.old, tt.new, 1)
		c.get(path).is(tt.status, `{}`)
		c.put(path, "x").is(tt.status, `{}`)
		c.delete(path).is(tt.status, `{}`)
	}
	c.get(alpMap + "&branch=main&snapshot=" + c.head("main")).invalid("not both")
	c.send(http.MethodPut, "/graphs/huts"+alpMap, "text/plain", "x").refused(415, "unsupported_media_type", "")
	c.do(http.MethodPut, alpMap, nil).invalid("body")
	c.put(alpMap, strings.Repeat("x", 2<<20)).is(200, `{"size":2097152}`)
}

func TestBlobConditions(t *testing.T) {
	t.Parallel()
	c := loaded(t).as("admin")
	hi := etag("hi")
	for _, holds := range []string{"*", hi, `"a,b" , ` + hi} {
		c.with("If-Match", holds).get(alpMap).has(200, "hi")
		c.with("If-Match", holds).put(alpMap, "hi").is(200, `{"commit":null}`)
		c.with("If-None-Match", holds).get(alpMap).has(304, "", "ETag", hi)
		c.with("If-None-Match", holds).do(http.MethodHead, alpMap, nil).has(304, "", "ETag", hi)
	}
	c.with("If-None-Match", "W/"+hi).get(alpMap).has(304, "")
	c.with("If-None-Match", `"other"`).get(alpMap).has(200, "hi")

	everyWay := func(ifMatch string) []reply {
		conditional := c.with("If-Match", ifMatch)
		return []reply{
			conditional.get(alpMap), conditional.put(alpMap, "x"), conditional.delete(alpMap),
			c.tool("blobs_clear", alpCell(args{"if_match": ifMatch})),
		}
	}
	for _, fails := range []string{`"other"`, "W/" + hi} {
		for _, r := range everyWay(fails) {
			r.is(412, `{"code":"precondition_failed","disposition":{"action":"refresh"},
				"blob_precondition_failure":{"current_etag":%q}}`, hi)
		}
	}
	for _, malformed := range []string{"", ",", strings.Trim(hi, `"`), hi + hi, "*, " + hi, `"open`} {
		for _, r := range everyWay(malformed) {
			r.invalid("")
		}
	}
	c.tool("blobs_clear", alpCell(args{"if_match": hi})).is(200, `{"commit":{}}`)
	c.with("If-Match", "*").put(alpMap, "x").is(412, `{"blob_precondition_failure":{"current_etag":"<absent>"}}`)
}

func TestBlobRanges(t *testing.T) {
	t.Parallel()
	c := loaded(t).as("admin")
	const digits = "0123456789"
	c.put(alpMap, digits).is(200, `{}`)
	for _, tt := range [][3]string{
		{"bytes=2-4", "234", "2-4"},
		{"bytes=7-", "789", "7-9"},
		{"bytes=-2", "89", "8-9"},
		{"bytes=-99", digits, "0-9"},
		{"bytes=9-99999999999999999999999", "9", "9-9"},
	} {
		c.with("Range", tt[0]).get(alpMap).has(206, tt[1], "Content-Range", "bytes "+tt[2]+"/10", "ETag", etag(digits))
	}
	for _, ignored := range []string{"bytes=0-1,4-5", "bytes=5-2", "bytes=-", "lines=1-2"} {
		c.with("Range", ignored).get(alpMap).has(200, digits)
	}
	for _, outside := range []string{"bytes=10-", "bytes=10-20", "bytes=-0"} {
		r := c.with("Range", outside).get(alpMap).refused(416, "range_not_satisfiable", "10 bytes")
		r.has(416, r.body, "Content-Range", "bytes */10")
	}
	part := c.with("Range", "bytes=0-0")
	part.with("If-Range", etag(digits)).get(alpMap).has(206, "0")
	part.with("If-Range", etag("hi")).get(alpMap).has(200, digits)
	part.do(http.MethodHead, alpMap, nil).has(200, "", "Content-Length", "10")
}

func TestExternalBlob(t *testing.T) {
	t.Parallel()
	c := loaded(t).as("admin")
	set := func(uri string) reply {
		const source = `query q($m: Blob) { update Hut set { map: $m } where slug = "alp" }`
		return c.post("/mutate", args{"query": source, "params": args{"m": uri}})
	}
	set("https://elsewhere.example/alp.png").invalid("")
	const uri = "https://maps.example/alp.png"
	id := set(uri).commit()
	c.get(alpMap).has(302, "", "Location", uri, "Lockstep-Snapshot-Id", id)
	c.do(http.MethodHead, alpMap, nil).has(302, "", "Location", uri, "Lockstep-Snapshot-Id", id)
	c.tool("blobs_stat", alpCell(args{"branch": "main"})).is(200, `{"kind":"external","uri":%q,
		"size":"<absent>","etag":"<absent>","target":{"branch":"main","resolved_snapshot":%q}}`, uri, id)
	c.get("/commits/"+id+"/changes").is(200, `{"changes":[{
		"before":{"properties":{"map":{"size":2,"etag":%q}}},
		"after":{"properties":{"map":{"uri":%q}}}}]}`, etag("hi"), uri)
	c.with("If-Match", "*").delete(alpMap).is(200, `{"commit":{}}`)
}
