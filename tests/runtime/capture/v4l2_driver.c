// A stand-in USB camera built on the kernel's own header, loaded with LD_PRELOAD.
// CAMERA_MODES lists what it offers, as "Y16 :640x512,YUYV:640x512". CAMERA_FRAMES holds a frame per mebibyte.
// The first mode is its own. CAMERA_PADDING adds bytes to each row. With CAMERA_SPOILS, only the last buffer is whole.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/videodev2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { BUFFERS = 4, STRIDE = 1 << 20 };
static struct v4l2_pix_format current;
static unsigned sequence;

// As uvcvideo does, grant the nearest mode, with success whatever was asked for.
static void choose(struct v4l2_pix_format wanted) {
    long best = -1;
    for (const char *mode = getenv("CAMERA_MODES"); mode; mode = strchr(mode, ',') ? strchr(mode, ',') + 1 : NULL) {
        struct v4l2_pix_format offer = {.pixelformat = v4l2_fourcc(mode[0], mode[1], mode[2], mode[3])};
        int planar = mode[0] == 'N';
        sscanf(mode + 5, "%ux%u", &offer.width, &offer.height);
        offer.bytesperline = (planar || mode[0] == 'G' ? 1 : 2) * offer.width + atoi(getenv("CAMERA_PADDING") ?: "0");
        offer.sizeimage = offer.bytesperline * offer.height * (planar ? 3 : 2) / 2;
        long distance = labs((long)offer.width - wanted.width) + labs((long)offer.height - wanted.height);
        distance += offer.pixelformat == wanted.pixelformat ? 0 : STRIDE;
        if (best < 0 || (wanted.width && distance < best)) best = distance, current = offer;
    }
}

int ioctl(int fd, unsigned long request, void *argument) {
    if (_IOC_TYPE(request) != 'V') return syscall(SYS_ioctl, fd, request, argument);
    struct v4l2_format *format = argument;
    struct v4l2_buffer *buffer = argument;
    switch ((unsigned)request) {
    case VIDIOC_QUERYCAP: {
        int frames = open(getenv("CAMERA_FRAMES"), O_RDWR);  // so that mapping a buffer maps a frame
        dup2(frames, fd);
        close(frames);
        choose(current);
        ((struct v4l2_capability *)argument)->capabilities = V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_STREAMING;
        return 0;
    }
    case VIDIOC_S_FMT:
        choose(format->fmt.pix);  // fall through
    case VIDIOC_G_FMT:
        format->fmt.pix = current;
        return 0;
    case VIDIOC_REQBUFS:
        if (((struct v4l2_requestbuffers *)argument)->count) ((struct v4l2_requestbuffers *)argument)->count = BUFFERS;
        return 0;
    case VIDIOC_DQBUF:
        usleep(16000);
        buffer->index = sequence++ % BUFFERS;  // fall through
    case VIDIOC_QUERYBUF:
        buffer->length = buffer->bytesused = current.sizeimage;
        buffer->m.offset = buffer->index * STRIDE;
        buffer->flags = getenv("CAMERA_SPOILS") && buffer->index == 0 ? V4L2_BUF_FLAG_ERROR : 0;
        if (getenv("CAMERA_SPOILS") && (buffer->index == 1 || buffer->index == 2)) buffer->bytesused /= 2;
        if (buffer->type != V4L2_BUF_TYPE_VIDEO_CAPTURE || buffer->memory != V4L2_MEMORY_MMAP) return errno = EINVAL, -1;
        return 0;
    case VIDIOC_QBUF: case VIDIOC_STREAMON:
        return 0;
    default:
        errno = EINVAL;
        return -1;
    }
}
