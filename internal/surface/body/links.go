package body

import (
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// Link is an address that a body shows or leads to. Its author chose it, so it may be on any host.
type Link struct {
	// URL is as it was written, and may be relative.
	URL string
	// Embedded is set for a picture or a video.
	Embedded bool
}

// Links lists the pictures, videos and links in a body, as Markdown or as HTML, in order and once each. An adapter
// picks its forge's attachments from them.
func Links(raw string) []Link { return linksIn(page(raw)) }

// LinksInHTML is Links for a body that a forge has drawn.
func LinksInHTML(drawn string) []Link {
	root, err := html.Parse(strings.NewReader(drawn))
	if err != nil {
		return nil
	}
	return linksIn(root)
}

func linksIn(root *html.Node) (all []Link) {
	index := map[string]int{}
	for n := range root.Descendants() {
		link := linkOf(n)
		if link.URL == "" {
			continue
		}
		if i, listed := index[link.URL]; listed {
			all[i].Embedded = all[i].Embedded || link.Embedded
			continue
		}
		index[link.URL] = len(all)
		all = append(all, link)
	}
	return all
}

func linkOf(n *html.Node) Link {
	switch n.DataAtom {
	case atom.A:
		return Link{URL: strings.TrimSpace(attribute(n, "href"))}
	case atom.Img, atom.Video, atom.Source:
		return Link{URL: strings.TrimSpace(attribute(n, "src")), Embedded: true}
	}
	return Link{}
}
