# Shrinks the images that are named in one queue, and names the results in another.
tasks:
  images: {queue: images, drain: true}
  shrink: {each: 'convert "$1" -resize 128x128 "small-$1"; echo "small-$1"', from: images, workers: 4}
  done: {queue: thumbnails, from: shrink}
