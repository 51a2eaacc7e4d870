#let picture = json(bytes(sys.inputs.picture))
#set page(width: picture.inches * 1in, height: auto, margin: 0pt, fill: white)
#image(bytes(picture.data), format: picture.format, width: 100%)
