#include "Common/IO/Itk.h"

#include <gdcmTrace.h>
#include <itkBMPImageIO.h>
#include <itkBioRadImageIO.h>
#include <itkBruker2dseqImageIO.h>
#include <itkGDCMImageIO.h>
#include <itkGE4ImageIO.h>
#include <itkGE5ImageIO.h>
#include <itkGiplImageIO.h>
#include <itkHDF5ImageIO.h>
#include <itkJPEG2000ImageIO.h>
#include <itkJPEGImageIO.h>
#include <itkLSMImageIO.h>
#include <itkMINCImageIO.h>
#include <itkMRCImageIO.h>
#include <itkPNGImageIO.h>
#include <itkStimulateImageIO.h>
#include <itkTIFFImageIO.h>
#include <itkVTKImageIO.h>

namespace warpix {

void warpixAddDicom(ImageIOs& ios) {
  gdcm::Trace::WarningOff();  // it warns about every file that ITK writes
  ios.emplace_back(itk::GDCMImageIO::New());
}

// The first that accepts a file reads it. LSM is a kind of TIFF, and the last ones look at little of a file.
void warpixAddFormats(ImageIOs& ios) {
  ios.insert(ios.end(), {itk::BMPImageIO::New(), itk::JPEGImageIO::New(), itk::PNGImageIO::New(),
                         itk::LSMImageIO::New(), itk::TIFFImageIO::New(), itk::VTKImageIO::New(),
                         itk::GiplImageIO::New(), itk::MINCImageIO::New(), itk::HDF5ImageIO::New(),
                         itk::MRCImageIO::New(), itk::JPEG2000ImageIO::New()});
  warpixAddDicom(ios);
  ios.insert(ios.end(), {itk::Bruker2dseqImageIO::New(), itk::StimulateImageIO::New(),
                         itk::BioRadImageIO::New(), itk::GE4ImageIO::New(), itk::GE5ImageIO::New()});
}

}  // namespace warpix
