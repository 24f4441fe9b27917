package api_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http/httptest"

	"github.com/lockstep/lockstep/api"
	"github.com/lockstep/lockstep/examples/catalog/gen"
	"github.com/lockstep/lockstep/examples/catalog/service"
)

func ExampleConnectInProcess() {
	c, err := api.ConnectInProcess(gen.NewService(service.New()), api.Options{Groups: []string{"core"}})
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	_, err = c.Call(context.Background(), "add_tags", nil)
	fmt.Println(err)

	_, err = c.Call(context.Background(), "get_lineage", map[string]any{"urn": "unknown"})
	if refusal, ok := errors.AsType[*api.RefusalError](err); ok {
		fmt.Println(refusal.Status, refusal.Code)
	}
	// Output:
	// catalog does not offer "add_tags"; it offers: get_lineage, list_schema_fields, search
	// 404 not_found
}

// The document omits an entity's type from MCP's search results. Its route keeps it.
func ExampleClient() {
	srv, err := api.NewServer(gen.NewService(service.New()), api.Options{
		Tokens:   map[string]string{"reader": "secret"},
		LogLevel: "warn",
	})
	if err != nil {
		log.Fatal(err)
	}
	web := httptest.NewServer(srv)
	defer web.Close()

	ctx, opts := context.Background(), api.ClientOptions{Token: "secret"}
	routes, err := api.ConnectHTTP(ctx, web.URL, gen.NewService(nil), opts)
	if err != nil {
		log.Fatal(err)
	}
	defer routes.Close()
	tools, err := api.ConnectMCP(ctx, web.URL, opts)
	if err != nil {
		log.Fatal(err)
	}
	defer tools.Close()

	for _, c := range []api.Client{routes, tools} {
		result, err := c.Call(ctx, "search", gen.SearchParams{Query: new("attrition")})
		if err != nil {
			log.Fatal(err)
		}
		var page gen.SearchPage
		if err := result.Decode(&page); err != nil {
			log.Fatal(err)
		}
		entity := page.SearchResults[0].Entity
		fmt.Printf("%d tools; found %s of type %q\n", len(c.Tools()), entity.Name, entity.Type)
	}
	// Output:
	// 6 tools; found attrition of type "mlModel"
	// 6 tools; found attrition of type ""
}
