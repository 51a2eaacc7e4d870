#let doc = json(bytes(sys.inputs.document))
#let (ink, muted, accent, amber) = (rgb("#1b2733"), rgb("#566370"), rgb("#0b6aa2"), rgb("#9a5b00"))
#let hairline = 0.4pt + rgb("#d5dbe2")
#let small(body) = text(size: 0.85em, fill: muted, body)

#set document(title: doc.title)
#set text(font: "DejaVu Sans", size: if doc.one_page { 7.8pt } else { 8.6pt }, fill: ink, lang: "en", region: "gb")
#set par(leading: 0.62em, spacing: 1em)
#set page(
  paper: "a4",
  margin: if doc.one_page { (x: 13mm, top: 14mm, bottom: 15mm) } else { (x: 16mm, y: 19mm) },
  header: align(right, text(fill: amber, weight: "bold", size: 0.9em, doc.stamp)),
  footer: small[#doc.footer #h(1fr) #context counter(page).display("1 / 1", both: true)],
)
#show heading.where(level: 1): set text(size: 1.1em, fill: accent)
#show heading.where(level: 2): set text(size: 0.95em)
#show heading: set block(above: if doc.one_page { 1em } else { 1.5em }, below: 0.7em)
// A long name may break at an underscore, or anywhere if it has none, rather than run out of its cell.
#show regex("[^\s\p{Han}\p{Hiragana}\p{Katakana}]{26,}"): it => it.text.matches(regex("[^_]{1,25}_?|_")).map(part => box(part.text)).join(sym.zws)

#let framed(colour, body, sticky: false) = block(
  sticky: sticky, width: 100%, inset: 0.8em, fill: colour.lighten(92%), stroke: (left: 2pt + colour), body,
)

#let paragraph(node) = {
  if node.style == "note" { block(small(node.text)) }
  else if node.style == "callout" { framed(accent, text(size: 1.1em, node.text), sticky: true) }
  else if node.style == "figure" { block(text(size: 2.6em, weight: "bold", fill: accent, node.text)) }
  else if node.style == "warning" { framed(rgb("#e69f00"), node.text) }
  else if node.style == "code" { framed(muted, raw(node.text, block: true)) }
  else { par(node.text) }
}

#let text-table(node) = block(breakable: node.rows.len() > 14, above: 1.3em, below: 1.3em, {
  if node.title + node.stamp != "" { block(sticky: true, below: 0.5em, {
    strong(node.title)
    if node.stamp != "" { linebreak(); small(node.stamp) }
  }) }
  show table: set text(size: 0.9em * node.scale)
  show "_": it => it + box() // a place to break, which adds no character to a name that is copied
  set table.cell(breakable: false)
  table(
    columns: node.shares.map(share => share * 1fr),
    stroke: (_, y) => (bottom: if y == 0 { 0.7pt + ink } else { hairline }),
    inset: (x: 0.5em, y: 0.5em),
    table.header(..node.header.map(strong)),
    ..node.rows.flatten(),
  )
  if node.caption != "" { block(above: 0.6em, small(node.caption)) }
})

#let draw(nodes) = for node in nodes {
  if node.type == "Heading" { heading(level: node.level, node.text) }
  else if node.type == "Paragraph" { paragraph(node) }
  else if node.type == "Bullets" { list(..node.items) }
  else if node.type == "TextTable" { text-table(node) }
  else if node.type == "Facts" {
    let cells = node.pairs.map(((name, value)) => (text(fill: muted, name), value))
    grid(columns: 2, column-gutter: 1.2em, row-gutter: 0.7em, ..cells.flatten())
  } else if node.type == "Picture" {
    block(breakable: false, {
      image(bytes(node.data), format: node.format, width: node.width * 100%, alt: node.alt)
      if node.caption != "" { block(above: 0.5em, small(node.caption)) }
    })
  } else if node.type == "Columns" {
    grid(columns: node.widths.map(share => share * 1fr), column-gutter: 1.4em, ..node.stacks.map(draw))
  }
}

#let body = {
  block(below: 0.7em, text(size: 1.9em, weight: "bold", doc.title))
  if doc.subtitle != "" { block(text(fill: muted, doc.subtitle)) }
  draw(doc.blocks)
}

#if doc.one_page {
  layout(room => {
    let whole = block(width: room.width, breakable: false, body)
    let height = measure(whole).height
    if height <= room.height { whole } else { align(center, scale(room.height / height * 99%, reflow: true, align(left, whole))) }
  })
} else { body }
