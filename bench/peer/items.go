// Package peer holds what the servers that lockstep is measured against share:
// the items API written by hand, a bearer check, and a forwarder.
package peer

import (
	"fmt"
)

// An Item is as in examples/items.
type Item struct {
	ID          int64    `json:"id"`
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Price       float64  `json:"price"`
	Status      string   `json:"status"`
	Tags        []string `json:"tags"`
}

// A List is the answer of list_items.
type List struct {
	Items []Item `json:"items"`
}

// The arguments of the three tools.
type (
	GetArguments struct {
		ID int64 `json:"id"`
	}
	ListArguments struct {
		Limit int `json:"limit"`
	}
	NewItem struct {
		Name        string   `json:"name"`
		Description string   `json:"description,omitempty"`
		Price       float64  `json:"price"`
		Status      string   `json:"status"`
		Tags        []string `json:"tags,omitempty"`
		Variants    []struct {
			SKU   string `json:"sku"`
			Color string `json:"color,omitempty"`
			Stock int    `json:"stock"`
		} `json:"variants,omitempty"`
	}
)

var stock = func() []Item {
	items := make([]Item, 1000)
	for i := range items {
		items[i] = Item{
			ID: int64(i + 1), Name: fmt.Sprintf("item-%04d", i+1), Price: 9.5 + float64(i), Status: "active",
			Description: "A hand tool for the garden, with a wooden grip and a blade that keeps its edge.",
			Tags:        []string{"tools", "garden", "steel"},
		}
	}
	return items
}()

// Get returns an item.
func Get(a GetArguments) Item { return stock[(a.ID-1)%int64(len(stock))] }

// First returns the first items.
func First(a ListArguments) List { return List{stock[:min(a.Limit, len(stock))]} }

// Create returns the item that would be made.
func Create(n NewItem) Item {
	return Item{int64(len(stock) + 1), n.Name, n.Description, n.Price, n.Status, n.Tags}
}
