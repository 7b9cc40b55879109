package cli

import (
	"io"
	"slices"
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/text"
)

const (
	columnGap = 2
	// narrowestColumn is where squeezing stops helping.
	narrowestColumn = 10
)

// table writes aligned columns under a heading row, such as "NAME STATE USED_BY".
func (c *call) table(heading string, rows [][]string) {
	_, _ = io.WriteString(c.stdout, screenOf(c.stdout).table(heading, rows))
}

// tableOr is table, or a sentence where there are no rows.
func (c *call) tableOr(empty, heading string, rows [][]string) {
	if len(rows) == 0 {
		writeProse(c.stdout, empty)
		return
	}
	c.table(heading, rows)
}

// answerList is answer for a document that holds one list, of which people see a table.
func answerList[T any](c *call, name string, items []T, err error, empty, heading string, row func(T) []string) error {
	return c.answer(listed(name, items), err, func() {
		var rows [][]string
		for _, item := range items {
			rows = append(rows, row(item))
		}
		c.tableOr(empty, heading, rows)
	})
}

// table leaves nothing out: a cell that is too wide for the screen goes on below itself.
func (s screen) table(heading string, rows [][]string) string {
	titles := strings.Fields(heading)
	widths := make([]int, len(titles))
	for i, title := range titles {
		titles[i] = strings.ReplaceAll(title, "_", " ")
	}
	rows = append([][]string{titles}, rows...)
	oneLine := strings.NewReplacer("\t", " ", "\n", " ")
	for r, row := range rows {
		rows[r] = make([]string, len(titles))
		for i, cell := range row {
			rows[r][i] = oneLine.Replace(text.Printable(cell))
			widths[i] = max(widths[i], span(rows[r][i]))
		}
	}
	s.squeeze(widths)
	var page strings.Builder
	for r, row := range rows {
		cells, height := make([][]string, len(row)), 0
		for i, cell := range row {
			cells[i] = fold(cell, widths[i])
			height = max(height, len(cells[i]))
		}
		for n := range height {
			line := ""
			for i, cell := range cells {
				part, how := "", cellStyle(titles[i], row[i])
				if n < len(cell) {
					part = cell[n]
				}
				if r == 0 {
					how = faint
				}
				line += s.paint(how, part) + pad(part, widths[i]+columnGap)
			}
			page.WriteString(strings.TrimRight(line, " ") + "\n")
		}
	}
	return page.String()
}

// squeeze narrows the widest columns until all fit. The first names its row, so it keeps up to half of the screen.
func (s screen) squeeze(widths []int) {
	total := -columnGap
	for _, width := range widths {
		total += width + columnGap
	}
	for ; s.columns > 0 && total > s.columns; total-- {
		yielding := widths
		if len(widths) > 1 && widths[0] <= s.columns/2 {
			yielding = widths[1:]
		}
		widest := slices.Index(yielding, slices.Max(yielding))
		if yielding[widest] <= narrowestColumn {
			return
		}
		yielding[widest]--
	}
}

// fold is wrap that also breaks a word that is too long.
func fold(cell string, room int) (lines []string) {
	if span(cell) <= room {
		return []string{cell}
	}
	for _, rest := range wrap(cell, room) {
		for rest != "" {
			var fits string
			fits, rest = cut(rest, room)
			lines = append(lines, fits)
		}
	}
	return lines
}

func cellStyle(title, cell string) style {
	if title != "STATE" && title != "STATUS" {
		return plain
	}
	switch cell {
	case "prepared", "completed", "current", "up":
		return good
	case "failed", "down":
		return bad
	case "configured", "customized", "queued", "running":
		return plain
	}
	return caution
}
