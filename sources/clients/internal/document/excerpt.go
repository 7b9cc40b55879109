package document

import (
	"slices"
	"strings"
)

// An Excerpt is a document in which one object can be edited aside. Each edit is
// checked by parsing, so in a long file this keeps the cost to that object's size.
type Excerpt struct {
	*Document
	path   Path
	origin span
}

// Excerpt starts editing the object at path, which must exist. Paths stay the
// same. The document sees nothing of the edits until Merge.
func (d *Document) Excerpt(path Path) (Excerpt, error) {
	original, _ := d.tree.find(path)
	if slices.ContainsFunc(d.merged, func(s splice) bool { return s.start < original.value.end && original.value.start < s.end }) {
		original, _ = d.view().find(path)
	}
	aside := Excerpt{Document: &Document{syntax: d.syntax, text: d.text, tree: d.tree}, path: path, origin: original.value}
	tree, isJSON := d.tree.(*jsonTree)
	if !isJSON {
		return aside, nil // a TOML table may be spread over the whole text
	}
	// The keys around it carry the line ending and the indentation along.
	var text strings.Builder
	for i, key := range path {
		indent := tree.indentStep()
		if i == len(path)-1 {
			indent = indentAt(d.text, original.value.start)
		}
		text.WriteString("{" + lineEnding(d.text) + indent + quote(key) + ":")
	}
	text.WriteString(d.source(original.value) + strings.Repeat("}", len(path)))
	return aside, aside.load([]byte(text.String()))
}

// Merge takes in an excerpt's edits. The document must not have been used since Excerpt.
func (d *Document) Merge(aside Excerpt) {
	if d.syntax != JSON {
		d.text, d.tree = aside.text, aside.tree
		return
	}
	edited, _ := aside.tree.find(aside.path)
	d.merged = append(d.merged, splice{aside.origin, aside.source(edited.value)})
}

// view returns the tree, once the merged excerpts have reached the text.
func (d *Document) view() tree {
	if edits := d.merged; len(edits) > 0 {
		d.merged = nil
		if err := d.splice(slices.Clone(edits)...); err != nil {
			panic(err) // each puts one value that has been parsed in place of another
		}
	}
	return d.tree
}
