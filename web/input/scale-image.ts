/** The longest sides to try, in pixels. Providers scale an image down to about the first themselves. */
const SIDES = [2_048, 1_536, 1_024]
const QUALITY = 0.85

/** Ends the name of a scaled image, so that both the person and the model know that it is not the original. */
export const SCALED_SUFFIX = ' (scaled down).jpg'

/** Makes a JPEG of an image, within `maxBytes` if it can. Rejects if the browser cannot decode the image. */
export async function scaleDown(file: File, maxBytes: number): Promise<File> {
  // This also turns a photo upright, as its EXIF data asks.
  const image = await createImageBitmap(file)
  let jpeg: Blob = file
  for (const side of SIDES) {
    jpeg = await toJpeg(image, Math.min(1, side / Math.max(image.width, image.height)))
    if (jpeg.size <= maxBytes) break
  }
  image.close()
  return new File([jpeg], file.name.replace(/\.\w+$/, '') + SCALED_SUFFIX)
}

function toJpeg(image: ImageBitmap, scale: number): Promise<Blob> {
  const canvas = new OffscreenCanvas(Math.ceil(image.width * scale), Math.ceil(image.height * scale))
  const context = canvas.getContext('2d') as OffscreenCanvasRenderingContext2D
  // A JPEG has no transparency, and would show black in its place.
  context.fillStyle = 'white'
  context.fillRect(0, 0, canvas.width, canvas.height)
  context.imageSmoothingQuality = 'high'
  context.drawImage(image, 0, 0, canvas.width, canvas.height)
  return canvas.convertToBlob({ type: 'image/jpeg', quality: QUALITY })
}
