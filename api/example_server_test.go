package api_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/lockstep/lockstep/api"
	items "github.com/lockstep/lockstep/examples/items/gen"
)

// shop implements the interface that examples/items generates.
type shop struct{}

func (shop) GetItem(ctx context.Context, req items.GetItemRequestObject) (items.GetItemResponseObject, error) {
	if req.Id != 7 {
		return nil, api.Errorf(api.NotFound, "there is no item %d", req.Id)
	}
	name := "spade for " + api.CallerOf(ctx).Actor
	return items.GetItem200JSONResponse{Id: 7, Name: name, Status: items.ItemStatusActive}, nil
}

func (shop) ListItems(context.Context, items.ListItemsRequestObject) (items.ListItemsResponseObject, error) {
	return items.ListItems200JSONResponse{}, nil
}

func (shop) CreateItem(context.Context, items.CreateItemRequestObject) (items.CreateItemResponseObject, error) {
	return nil, api.Errorf(api.NotImplemented, "the shop is full")
}

// The routes and the tools, mounted in a server that has its own sign-in.
func ExampleNewServer() {
	srv, err := api.NewServer(items.NewService(shop{}), api.Options{
		BasePath: "/v1",
		Authenticator: func(r *http.Request) (api.Caller, error) {
			if user, password, _ := r.BasicAuth(); password == "secret" {
				return api.Caller{Actor: user}, nil
			}
			return api.Caller{}, errors.New("wrong password")
		},
		Logger: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		log.Fatal(err)
	}
	defer srv.Shutdown(context.Background()) //nolint:errcheck // nothing is running by then
	mux := http.NewServeMux()
	mux.Handle("/v1/", srv)

	send := func(method, path, body string) {
		r, w := httptest.NewRequest(method, "http://localhost"+path, strings.NewReader(body)), httptest.NewRecorder()
		r.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
		r.SetBasicAuth("reader", "secret")
		mux.ServeHTTP(w, r)
		fmt.Println(w.Code, indented(w.Body.Bytes()))
	}
	send("GET", "/v1/items/7", "")
	send("POST", "/v1/mcp",
		`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"list_items","arguments":{"limit":5}}}`)
	send("POST", "/v1/items", `{"name":"rake","price":9,"status":"draft"}`)
	// Output:
	// 200 {
	//   "id": 7,
	//   "name": "spade for reader",
	//   "description": "",
	//   "price": 0,
	//   "status": "active",
	//   "tags": []
	// }
	// 200 {
	//   "jsonrpc": "2.0",
	//   "id": 1,
	//   "result": {
	//     "content": [
	//       {
	//         "type": "text",
	//         "text": "{\"items\":[]}"
	//       }
	//     ],
	//     "structuredContent": {
	//       "items": []
	//     }
	//   }
	// }
	// 403 {
	//   "error": "policy does not allow \"reader\" the action write",
	//   "code": "forbidden",
	//   "disposition": {
	//     "action": "fix",
	//     "effects": "none"
	//   }
	// }
}

func ExampleErrorf() {
	refusal := api.Errorf(api.PreconditionFailed, "the note has changed").With("revision", 8)
	fmt.Println(refusal.Status, indented(refusal.Body()))
	// Output:
	// 412 {
	//   "error": "the note has changed",
	//   "code": "precondition_failed",
	//   "disposition": {
	//     "action": "refresh",
	//     "effects": "none"
	//   },
	//   "revision": 8
	// }
}

func indented(body []byte) string {
	var text bytes.Buffer
	if err := json.Indent(&text, body, "", "  "); err != nil {
		log.Fatal(err)
	}
	return text.String()
}
