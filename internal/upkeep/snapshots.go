package upkeep

import "github.com/mcpprep/mcpprep/generations/data"

// removeSnapshots lets snapshots go with their revisions. Data that was set aside goes only when the user says so.
func (c *collector) removeSnapshots(needs *needs) error {
	for _, path := range data.SetAside(c.service.Home.DataRoot) {
		c.Kept = append(c.Kept, Keeping{path, keptAside})
	}
	if len(needs.lost) > 0 { // there is no telling which revisions they were of
		return nil
	}
	return c.service.CollectSnapshots(needs.entries, c.Yes, func(path string, bytes int64) { c.record(Removal{path, bytes}) })
}
